#include "protocol/bodies/registration.h"

#include <algorithm>

#include "protocol/bodies/compression.h"
#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/byte_reader.h"
#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::protocol {
namespace {

constexpr std::string_view table_key = "topicConfigSerializeWrapper";

Result<Buffer> inflate_registration(std::string_view bytes) {
  // Deflate shrinks by 1032 to 1 at best, and pages that are never written cost nothing.
  const std::size_t room = std::min(1032 * (bytes.size() + 1), max_inflated_registration_bytes);
  auto plain = zlib_decompress(bytes, room);
  if (plain) return plain;
  if (plain.error().code == std::errc::no_buffer_space) {
    return fail(ResponseCode::invalid_parameter, "the registration inflates to over {} bytes",
                room);
  }
  return fail(ResponseCode::invalid_parameter, "the registration is not a whole zlib stream");
}

std::string encode_compressed(const TopicTable& table) {
  Buffer out;
  out.append_sized<std::int32_t>(to_json(table.version));
  out.append_big_endian(static_cast<std::int32_t>(table.topics.size()));
  for (const TopicConfig& topic : table.topics) {
    out.append_sized<std::int32_t>(fmt::format("{} {} {} {} {}", topic.name, topic.read_queues,
                                               topic.write_queues, topic.permission,
                                               topic.filter_type));
  }
  out.append_sized<std::int32_t>("[]");    // Filter servers.
  out.append_big_endian(std::int32_t{0});  // Static-topic mappings.
  return zlib_compress(out.view());
}

Result<TopicConfig> parse_topic_line(std::string_view line) {
  std::string_view rest = line;
  const std::string_view name = take_word(rest);
  const auto read_queues = parse_integer<std::int32_t>(take_word(rest));
  const auto write_queues = parse_integer<std::int32_t>(take_word(rest));
  const auto bits = parse_integer<std::int32_t>(take_word(rest));
  const std::string_view filter_type = take_word(rest);
  if (!read_queues || !write_queues || !bits || filter_type.empty()) {
    return fail(ResponseCode::invalid_parameter,
                "the registration has {} where a topic's name, queue counts, permission and filter "
                "type belong",
                excerpt(line));
  }
  return TopicConfig{.name = std::string(name),
                     .read_queues = *read_queues,
                     .write_queues = *write_queues,
                     .permission = *bits,
                     .filter_type = std::string(filter_type)};
}

Result<TopicTable> parse_compressed(std::string_view body) {
  const auto bytes = inflate_registration(body);
  if (!bytes) return pass_on(bytes);
  ByteReader reader(bytes->view());
  const auto version = parse_data_version(reader.sized_bytes<std::int32_t>());
  if (!version) return pass_on(version);

  const auto count = reader.number<std::uint32_t>();
  if (count > max_compressed_registration_topics) {
    return fail(ResponseCode::invalid_parameter, "the registration has {} topics; the limit is {}",
                count, max_compressed_registration_topics);
  }
  TopicTable table{.version = *version};
  while (table.topics.size() < count) {
    const std::string_view line = reader.sized_bytes<std::int32_t>();
    if (reader.overran()) break;
    auto topic = parse_topic_line(line);
    if (!topic) return pass_on(topic);
    table.topics.push_back(std::move(*topic));
  }
  if (reader.overran()) {
    return fail(ResponseCode::invalid_parameter, "the registration ends after {} topics",
                table.topics.size());
  }
  return table;
}

}  // namespace

std::string encode_registration(const TopicTable& table, bool compressed) {
  if (compressed) return encode_compressed(table);
  return write_object([&](JsonWriter& json) {
    json.key("filterServerList").raw("[]");
    json.member(table_key, table);
  });
}

Result<TopicTable> parse_registration(std::string_view body, bool compressed) {
  // RocketMQ 5.5.0 never sets the flag, even with compressedRegister. No JSON starts as zlib does.
  if (compressed || body.starts_with('\x78')) return parse_compressed(body);
  TopicTable table;
  const auto parsed = read_json("registration", body, max_json_values, [&](const JsonValue& json) {
    json[table_key].required().read(table);
  });
  if (!parsed) return pass_on(parsed);
  return table;
}

}  // namespace ramjet::protocol
