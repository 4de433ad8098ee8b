#include "broker/append/held_records.h"

#include "protocol/codes.h"

namespace ramjet::broker {

void HeldRecords::add(store::LogOffset log_offset, std::int32_t size) {
  entries_.push_back({log_offset, size});
  bytes_ += size;
}

Task<Result<void>> HeldRecords::read(store::Store& store) {
  auto bytes = co_await store.reader(this_core()).read(entries_);
  if (!bytes) co_return pass_on(bytes);
  buffer_ = std::move(*bytes);

  std::string_view rest = buffer_.view();
  records_.reserve(entries_.size());
  for (const store::QueueEntry& entry : entries_) {
    auto& record = records_.emplace_back(protocol::parse_record(rest.substr(0, entry.size)));
    rest.remove_prefix(entry.size);
    if (record && record->log_offset == entry.log_offset && record->crc_matches()) continue;
    record = fail(protocol::ResponseCode::system_error, "the held message at {} is damaged",
                  store.layout().place_of(entry.log_offset));
  }
  co_return {};
}

}  // namespace ramjet::broker
