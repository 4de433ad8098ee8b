#include "store/checkpoint.h"

#include "protocol/byte_reader.h"
#include "protocol/names.h"
#include "store/checksum.h"

namespace ramjet::store {
namespace {

constexpr std::int32_t format_version = 2;

bool decode_topic(protocol::ByteReader& reader, QueueOffset entries_per_file,
                  Checkpoint::Topic& topic) {
  topic.name = reader.sized_bytes<std::int16_t>();
  const auto count = reader.number<std::int32_t>();
  if (!protocol::check_topic_name(topic.name) || count < 0 || count > max_queues_per_topic)
    return false;
  topic.queues.resize(count);
  for (auto& [range, checksums] : topic.queues) {
    range = {reader.number<QueueOffset>(), reader.number<QueueOffset>()};
    if (range.min < 0 || range.max < range.min) return false;
    while (checksums.size() < file_count(range, entries_per_file) && !reader.overran()) {
      checksums.push_back(reader.number<std::uint32_t>());
    }
  }
  return true;
}

}  // namespace

std::string encode_checkpoint(const Checkpoint& checkpoint) {
  Buffer out;
  out.append_big_endian(format_version);
  out.append_big_endian(checkpoint.segment_size);
  out.append_big_endian(checkpoint.entries_per_queue_file);
  out.append_big_endian(checkpoint.log_start);
  out.append_big_endian(checkpoint.log_end);
  out.append_big_endian(checkpoint.last_store_time_ms);
  for (const auto& [name, queues] : checkpoint.topics) {
    out.append_big_endian(static_cast<std::int16_t>(name.size()));
    out.append(name);
    out.append_big_endian(static_cast<std::int32_t>(queues.size()));
    for (const auto& [range, checksums] : queues) {
      RAMJET_ASSERT(checksums.size() == file_count(range, checkpoint.entries_per_queue_file));
      out.append_big_endian(range.min);
      out.append_big_endian(range.max);
      for (const std::uint32_t checksum : checksums) out.append_big_endian(checksum);
    }
  }
  return with_checksum(std::move(out));
}

Result<Checkpoint> decode_checkpoint(std::string_view bytes) {
  const auto contents = without_checksum(bytes);
  if (!contents) return fail(std::errc::bad_message, "it is damaged: its checksum does not match");
  protocol::ByteReader reader(*contents);
  if (const auto version = reader.number<std::int32_t>(); version != format_version) {
    return fail(version > format_version ? std::errc::not_supported : std::errc::bad_message,
                "it has format version {}, and this release of Ramjet writes version {}", version,
                format_version);
  }

  Checkpoint checkpoint{.segment_size = reader.number<std::int64_t>(),
                        .entries_per_queue_file = reader.number<QueueOffset>(),
                        .log_start = reader.number<LogOffset>(),
                        .log_end = reader.number<LogOffset>(),
                        .last_store_time_ms = reader.number<std::int64_t>()};
  bool makes_sense = checkpoint.segment_size > 0 && checkpoint.entries_per_queue_file > 0;
  while (makes_sense && !reader.rest().empty()) {
    makes_sense =
        decode_topic(reader, checkpoint.entries_per_queue_file, checkpoint.topics.emplace_back());
  }
  if (!makes_sense || reader.overran())
    return fail(std::errc::bad_message, "it is damaged: its fields make no sense");
  return checkpoint;
}

std::string encode_mark(LogOffset end) {
  Buffer out;
  out.append_big_endian(end);
  return with_checksum(std::move(out));
}

std::optional<LogOffset> decode_mark(std::string_view bytes) {
  // Writes in place never shorten a file that something else has made longer.
  const auto contents =
      without_checksum(bytes.substr(0, sizeof(LogOffset) + sizeof(std::uint32_t)));
  if (!contents || contents->size() != sizeof(LogOffset)) return std::nullopt;
  return load_big_endian<LogOffset>(contents->data());
}

}  // namespace ramjet::store
