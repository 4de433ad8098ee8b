#include "cli/message_view.h"

#include <absl/strings/escaping.h>
#include <libdeflate.h>

#include <map>
#include <memory>
#include <optional>

#include "cli/output.h"
#include "protocol/properties.h"
#include "protocol/text.h"
#include "runtime/printable.h"
#include "runtime/units.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

struct Body {
  std::string bytes;
  /// Empty unless the bytes are still compressed.
  std::string_view compression{};
};

std::optional<std::string> inflate(std::string_view bytes) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  // Nothing records the full size.
  for (std::size_t room = 64_KiB; room <= 64_MiB; room *= 4) {
    std::string plain(room, '\0');
    std::size_t size = 0;
    const auto outcome = libdeflate_zlib_decompress(inflater.get(), bytes.data(), bytes.size(),
                                                    plain.data(), room, &size);
    if (outcome == LIBDEFLATE_SUCCESS) return plain.substr(0, size);
    if (outcome != LIBDEFLATE_INSUFFICIENT_SPACE) break;
  }
  return std::nullopt;
}

Body body_of(const RecordView& record) {
  std::string stored(record.body);
  if ((record.sys_flag & sys_flag::compressed) == 0) return {stored};
  constexpr std::int32_t codec_mask = 0x700;
  constexpr std::int32_t lz4 = 0x100;
  constexpr std::int32_t zstd = 0x200;
  if ((record.sys_flag & codec_mask) == lz4) return {stored, "lz4"};
  if ((record.sys_flag & codec_mask) == zstd) return {stored, "zstd"};
  if (auto plain = inflate(stored)) return {std::move(*plain)};
  return {stored, "zlib"};
}

/// With \xNN for each byte that is not part of a character.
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

std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace

std::string shown(std::string_view bytes) { return printable(as_utf8(bytes)); }

void print_body(const RecordView& record) {
  const Body body = body_of(record);
  if (body.compression.empty()) return print(shown(body.bytes) + "\n");
  print(fmt::format("({} bytes of {}; --json has them)\n", body.bytes.size(), body.compression));
}

void write_message(JsonWriter& json, const RecordView& record) {
  const Properties properties(record.properties);
  std::map<std::string_view, std::string_view> by_name;
  for (const Property property : properties) by_name[property.name] = property.value;
  const Body body = body_of(record);

  json.member("queue", record.queue_id);
  json.member("offset", record.queue_offset);
  json.member("id", unless_empty(properties.find(property::unique_key)));
  json.member("tag", unless_empty(properties.find(property::tags)));
  json.member("keys", unless_empty(properties.find(property::keys)));
  json.member("born_time_ms", record.born_time_ms);
  json.member("store_time_ms", record.store_time_ms);
  json.member("properties", by_name);
  json.member("compression", unless_empty(body.compression));
  if (body.compression.empty() && as_utf8(body.bytes) == body.bytes) {
    json.member("body", body.bytes);
  } else {
    json.member("body_base64", absl::Base64Escape(body.bytes));
  }
}

void print_message_json(std::string_view broker, const RecordView& record) {
  print_json([&](JsonWriter& json) {
    json.member("topic", record.topic);
    json.member("broker", broker);
    write_message(json, record);
  });
}

}  // namespace ramjet::cli
