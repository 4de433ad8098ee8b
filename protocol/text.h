#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/buffer.h"

// How values are spelled on the wire, in headers and bodies alike, and in messages for people.

namespace ramjet::protocol {

inline constexpr char32_t replacement_character = 0xFFFD;

/// Removes the first character from `text`, which must not be empty. Each malformed sequence
/// yields one replacement character, as it does in Java.
char32_t take_utf8(std::string_view& text);

/// Whether `text` is malformed, or holds the character that stands for what was.
bool has_lost_characters(std::string_view text);

/// Writes up to four bytes, and yields the position after them.
char* write_utf8(char* destination, char32_t character);

/// Whether a JSON string can hold `text` as it is.
bool needs_no_escape(std::string_view text);

/// Appends `text` in quotes. The result is valid JSON in valid UTF-8, whatever `text` holds.
void append_json_string(Buffer& out, std::string_view text);

/// A peer's text, made fit for a remark or a log line: in quotes, escaped, and cut if long.
std::string excerpt(std::string_view text);

/// "1 queue", "8 queues"
std::string counted(std::int64_t count, std::string_view noun);

/// "850ms", "12s", "3m05s", "2h07m" or "4d03h"
std::string rough_duration(std::int64_t milliseconds);

/// Java's String.trim, which takes control characters as well as spaces.
std::string_view java_trim(std::string_view text);

/// Removes the text up to the first space, and that space. Yields the text, which may be empty.
std::string_view take_word(std::string_view& text);

/// The whole of `text` as a decimal number, if it is one that fits.
template <std::integral T>
std::optional<T> parse_integer(std::string_view text) {
  // The commonest, in a send.
  if (text.size() == 1 && text[0] >= '0' && text[0] <= '9') return static_cast<T>(text[0] - '0');
  T value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

/// True for "true" in any case, and for the "1" of old C++ clients.
bool parse_boolean(std::string_view text);

}  // namespace ramjet::protocol
