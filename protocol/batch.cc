#include "protocol/batch.h"

#include "protocol/byte_reader.h"
#include "protocol/codes.h"
#include "protocol/record.h"

namespace ramjet::protocol {
namespace {

/// An entry starts with its size, a magic number and a CRC. RocketMQ reads none of them.
constexpr std::size_t unread_bytes = 12;
constexpr std::size_t fixed_bytes = unread_bytes + 4 + 4 + 2;

BatchEntry read_entry(ByteReader& reader) {
  reader.bytes(unread_bytes);
  return {.flag = reader.number<std::int32_t>(),
          .body = reader.sized_bytes<std::int32_t>(),
          .properties = reader.sized_bytes<std::int16_t>()};
}

}  // namespace

Batch::Iterator& Batch::Iterator::operator++() {
  finished_ = rest_.empty();
  ByteReader reader(rest_);
  current_ = read_entry(reader);
  rest_ = reader.rest();
  return *this;
}

Result<Batch> Batch::parse(std::string_view body) {
  if (body.empty()) return fail(ResponseCode::message_illegal, "the batch has no messages");
  ByteReader reader(body);
  std::size_t size = 0;
  for (; !reader.rest().empty(); ++size) read_entry(reader);
  if (reader.overran()) {
    return fail(ResponseCode::message_illegal,
                "message {} of the batch is cut off, or has over {} bytes of properties", size,
                max_properties_bytes);
  }
  return Batch(body, size);
}

void append_batch_entry(Buffer& body, const BatchEntry& entry) {
  RAMJET_ASSERT(entry.properties.size() <= max_properties_bytes);
  const std::size_t size = fixed_bytes + entry.body.size() + entry.properties.size();
  body.append_big_endian(static_cast<std::int32_t>(size));
  body.append_big_endian(std::int64_t{0});  // The magic number and the CRC.
  body.append_big_endian(entry.flag);
  body.append_sized<std::int32_t>(entry.body);
  body.append_sized<std::int16_t>(entry.properties);
}

}  // namespace ramjet::protocol
