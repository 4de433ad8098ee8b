#include "store/checkpoint.h"

#include "protocol/byte_reader.h"
#include "protocol/names.h"
#include "protocol/record.h"
#include "runtime/buffer.h"

namespace ramjet::store {
namespace {

constexpr std::int32_t format_version = 1;

}  // namespace

std::string with_checksum(Buffer contents) {
  contents.append_big_endian(protocol::masked_crc(contents.view()));
  return std::string(contents.view());
}

std::optional<std::string_view> without_checksum(std::string_view bytes) {
  if (bytes.size() < sizeof(std::uint32_t)) return std::nullopt;
  const std::string_view contents = bytes.substr(0, bytes.size() - sizeof(std::uint32_t));
  const auto checksum = load_big_endian<std::uint32_t>(bytes.data() + contents.size());
  if (checksum != protocol::masked_crc(contents)) return std::nullopt;
  return contents;
}

std::string encode_checkpoint(const Checkpoint& checkpoint) {
  Buffer out;
  out.append_big_endian(format_version);
  out.append_big_endian(checkpoint.segment_size);
  out.append_big_endian(checkpoint.log_end);
  out.append_big_endian(checkpoint.last_store_time_ms);
  for (const auto& [name, queue_ends] : checkpoint.topics) {
    out.append_big_endian(static_cast<std::int16_t>(name.size()));
    out.append(name);
    out.append_big_endian(static_cast<std::int32_t>(queue_ends.size() * sizeof(QueueOffset)));
    for (const QueueOffset end : queue_ends) out.append_big_endian(end);
  }
  return with_checksum(std::move(out));
}

Result<Checkpoint> decode_checkpoint(std::string_view bytes) {
  const auto contents = without_checksum(bytes);
  if (!contents) return fail(std::errc::bad_message, "it is damaged: its checksum does not match");
  protocol::ByteReader reader(*contents);
  if (const auto version = reader.number<std::int32_t>(); version != format_version) {
    return fail(std::errc::not_supported,
                "it has format version {}, and this release of Ramjet reads only version {}",
                version, format_version);
  }

  Checkpoint checkpoint{.segment_size = reader.number<std::int64_t>(),
                        .log_end = reader.number<LogOffset>(),
                        .last_store_time_ms = reader.number<std::int64_t>()};
  while (!reader.rest().empty()) {
    Checkpoint::Topic& topic = checkpoint.topics.emplace_back();
    topic.name = reader.sized_bytes<std::int16_t>();
    if (const auto named = protocol::check_topic_name(topic.name); !named) return pass_on(named);
    protocol::ByteReader ends(reader.sized_bytes<std::int32_t>());
    while (!ends.rest().empty()) topic.queue_ends.push_back(ends.number<QueueOffset>());
  }
  if (reader.overran()) return fail(std::errc::bad_message, "it is damaged: it ends too soon");
  return checkpoint;
}

std::string encode_synced_mark(LogOffset synced_end) {
  Buffer out;
  out.append_big_endian(synced_end);
  return with_checksum(std::move(out));
}

std::optional<LogOffset> decode_synced_mark(std::string_view bytes) {
  const auto contents = without_checksum(bytes);
  if (!contents || contents->size() != sizeof(LogOffset)) return std::nullopt;
  return load_big_endian<LogOffset>(contents->data());
}

}  // namespace ramjet::store
