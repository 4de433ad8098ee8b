#include "protocol/bodies/message.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

#include <map>
#include <optional>

#include "protocol/bodies/compression.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/properties.h"
#include "protocol/text.h"
#include "runtime/units.h"

namespace ramjet::protocol {
namespace {

std::optional<std::string> inflate_body(std::string_view bytes) {
  // Nothing records the full size.
  for (std::size_t room = 64_KiB; room <= 64_MiB; room *= 4) {
    const auto plain = zlib_decompress(bytes, room);
    if (plain) return std::string(plain->view());
    if (plain.error().code != std::errc::no_buffer_space) break;
  }
  return std::nullopt;
}

std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace

ExpandedBody expand_body(const RecordView& record) {
  std::string stored(record.body);
  if ((record.sys_flag & sys_flag::compressed) == 0) return {stored};
  constexpr std::int32_t codec_mask = 0x700;
  constexpr std::int32_t lz4 = 0x100;
  constexpr std::int32_t zstd = 0x200;
  if ((record.sys_flag & codec_mask) == lz4) return {stored, "lz4"};
  if ((record.sys_flag & codec_mask) == zstd) return {stored, "zstd"};
  if (auto plain = inflate_body(stored)) return {std::move(*plain)};
  return {stored, "zlib"};
}

std::string as_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const char* const start = bytes.data();
    const bool replaced = take_utf8(bytes) == replacement_character;
    const std::string_view taken(start, bytes.data());
    if (!replaced || taken == "\uFFFD") {
      text += taken;
    } else {
      for (const unsigned char byte : taken) text += fmt::format("\\x{:02x}", byte);
    }
  }
  return text;
}

std::string offset_message_id(const RecordView& record) {
  std::string id;
  for (const unsigned char byte : record.store_host.address) id += fmt::format("{:02X}", byte);
  return id + fmt::format("{:08X}{:016X}", static_cast<std::uint32_t>(record.store_host.port),
                          record.log_offset);
}

bool has_offset_id(const RecordView& record, const std::string& id) {
  return absl::EqualsIgnoreCase(offset_message_id(record), id);
}

void write_message(JsonWriter& json, const RecordView& record, std::size_t body_limit) {
  const Properties properties(record.properties);
  std::map<std::string_view, std::string_view> by_name;
  for (const Property property : properties) by_name[property.name] = property.value;
  ExpandedBody body = expand_body(record);

  json.member("queue", record.queue_id);
  json.member("offset", record.queue_offset);
  json.member("id", unless_empty(properties.find(property::unique_key)));
  json.member("offset_id", offset_message_id(record));
  json.member("tag", unless_empty(properties.find(property::tags)));
  json.member("keys", unless_empty(properties.find(property::keys)));
  json.member("born_time_ms", record.born_time_ms);
  json.member("store_time_ms", record.store_time_ms);
  json.member("reconsume_times", record.reconsume_times);
  json.member("properties", by_name);
  json.member("compression", unless_empty(body.compression));
  json.member("body_bytes", body.bytes.size());
  const bool is_text = body.compression.empty() && as_utf8(body.bytes) == body.bytes;
  body.bytes.resize(std::min(body.bytes.size(), body_limit));
  if (is_text) {
    json.member("body", body.bytes);
  } else {
    json.member("body_base64", absl::Base64Escape(body.bytes));
  }
}

}  // namespace ramjet::protocol
