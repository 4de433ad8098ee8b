#include "protocol/text.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>

#include "protocol/byte_finder.h"

namespace ramjet::protocol {
namespace {

/// What a JSON string cannot hold as it is. The bytes of other scripts are negative.
constexpr auto is_special = [](auto byte) {
  return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
};

void append_special(Buffer& out, char32_t character) {
  constexpr std::string_view hex = "0123456789abcdef";
  if (character == '"' || character == '\\') {
    out.push_back('\\');
    out.push_back(static_cast<char>(character));
  } else if (character < 0xA0) {  // Both ranges of control characters: terminals obey either.
    out.append("\\u00");
    out.push_back(hex[character >> 4U]);
    out.push_back(hex[character & 0xFU]);
  } else {
    char bytes[4];
    out.append({bytes, write_utf8(bytes, character)});
  }
}

}  // namespace

char32_t take_utf8(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return replacement_character;

  int missing = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  char32_t character = lead & (0x3FU >> missing);
  // The second byte's range rules out overlong forms, surrogates and what is past U+10FFFF.
  unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (; missing > 0; --missing, low = 0x80, high = 0xBF) {
    const unsigned next = text.empty() ? 0 : static_cast<unsigned char>(text.front());
    if (next < low || next > high) return replacement_character;
    character = character << 6U | (next & 0x3FU);
    text.remove_prefix(1);
  }
  return character;
}

bool has_lost_characters(std::string_view text) {
  while (!text.empty()) {
    if (take_utf8(text) == replacement_character) return true;
  }
  return false;
}

char* write_utf8(char* destination, char32_t character) {
  constexpr unsigned lead_marks[] = {0x00, 0xC0, 0xE0, 0xF0};
  int trailing = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  *destination++ = static_cast<char>(lead_marks[trailing] | character >> (6 * trailing));
  while (trailing-- > 0) {
    *destination++ = static_cast<char>(0x80U | (character >> (6 * trailing) & 0x3FU));
  }
  return destination;
}

bool needs_no_escape(std::string_view text) {
  return ByteFinder<decltype(is_special)>(text).find(0) == text.size();
}

void append_json_string(Buffer& out, std::string_view text) {
  out.push_back('"');
  ByteFinder<decltype(is_special)> specials(text);
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t done = text.size() - rest.size();
    const std::size_t plain_bytes = specials.find(done) - done;
    out.append({rest.data(), plain_bytes});
    rest.remove_prefix(plain_bytes);
    if (!rest.empty()) append_special(out, take_utf8(rest));
  }
  out.push_back('"');
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 255;
  Buffer out;
  append_json_string(out, text.substr(0, longest));
  if (text.size() > longest) out.append("...");
  return std::string(out.view());
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

bool parse_boolean(std::string_view text) {
  if (text.size() != 4) return text == "1";
  return absl::EqualsIgnoreCase({text.data(), text.size()}, "true");
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string rough_duration(std::int64_t milliseconds) {
  const std::int64_t seconds = milliseconds / 1000;
  const std::int64_t minutes = seconds / 60;
  const std::int64_t hours = minutes / 60;
  if (seconds == 0) return fmt::format("{}ms", milliseconds);
  if (minutes == 0) return fmt::format("{}s", seconds);
  if (hours == 0) return fmt::format("{}m{:02}s", minutes, seconds % 60);
  if (hours < 24) return fmt::format("{}h{:02}m", hours, minutes % 60);
  return fmt::format("{}d{:02}h", hours / 24, hours % 24);
}

std::string_view java_trim(std::string_view text) {
  const auto is_blank = [](char byte) { return static_cast<unsigned char>(byte) <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace ramjet::protocol
