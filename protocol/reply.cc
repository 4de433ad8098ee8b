#include "protocol/reply.h"

namespace ramjet::protocol {

Reply::Reply(const Frame& frame) : frame_(frame) {
  // All the views together are shorter than their frame, so the copies never move.
  bytes_.reserve(frame.size);
  const auto keep = [&](std::string_view text) {
    bytes_.append(text);
    return bytes_.view().substr(bytes_.size() - text.size());
  };
  for (const Field& field : frame.header.fields) {
    fields_.push_back({keep(field.key), keep(field.value)});
  }
  frame_.header.fields = fields_;
  frame_.header.remark = keep(frame.header.remark);
  frame_.body = keep(frame.body);
  RAMJET_ASSERT(bytes_.size() <= frame.size);
}

Failure Reply::as_failure() const {
  if (frame_.header.remark.empty()) return fail(code(), "refused with code {}", frame_.header.code);
  return fail(code(), "{}", frame_.header.remark);
}

}  // namespace ramjet::protocol
