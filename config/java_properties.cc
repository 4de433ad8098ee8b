#include "config/java_properties.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "protocol/text.h"

namespace ramjet::config {
namespace {

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\f"), text.size()));
}

/// Removes a line and its end from `text`, and yields it without its indent.
std::string_view take_line(std::string_view& text) {
  skip_blanks(text);
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

/// Whether it ends in a backslash that is not itself escaped.
bool continues(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

/// Removes "\uXXXX" from `text`, if that is how it starts.
std::optional<char32_t> take_utf16_unit(std::string_view& text) {
  constexpr std::size_t length = 6;
  if (text.size() < length || !text.starts_with("\\u")) return std::nullopt;
  std::uint16_t unit = 0;
  const char* const end = text.data() + length;
  if (std::from_chars(text.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
  text.remove_prefix(length);
  return unit;
}

std::optional<char32_t> take_unicode_escape(std::string_view& text) {
  const auto high = take_utf16_unit(text);
  if (!high || *high < 0xD800 || *high > 0xDFFF) return high;
  const auto low = take_utf16_unit(text);
  if (*high > 0xDBFF || !low || *low < 0xDC00 || *low > 0xDFFF) return std::nullopt;
  return 0x10000 + ((*high - 0xD800) << 10U) + (*low - 0xDC00);
}

/// Removes all before the first of `stops` that is not escaped, and yields it unescaped.
/// Nothing if a Unicode escape is malformed.
std::optional<std::string> take_until(std::string_view& text, std::string_view stops) {
  std::string plain;
  while (!text.empty() && stops.find(text.front()) == std::string_view::npos) {
    if (text.starts_with("\\u")) {
      const auto character = take_unicode_escape(text);
      if (!character) return std::nullopt;
      char bytes[4];
      plain.append(bytes, protocol::write_utf8(bytes, *character));
    } else if (text.starts_with('\\') && text.size() > 1) {
      const std::size_t control = std::string_view("tnrf").find(text[1]);
      plain += control == std::string_view::npos ? text[1] : "\t\n\r\f"[control];
      text.remove_prefix(2);
    } else {
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

std::optional<JavaProperty> parse_statement(std::string_view text, std::size_t line) {
  const auto name = take_until(text, "=: \t\f");
  skip_blanks(text);
  if (text.starts_with('=') || text.starts_with(':')) text.remove_prefix(1);
  auto value = take_until(text, "");
  if (!name || !value) return std::nullopt;
  absl::StripAsciiWhitespace(&*value);
  return JavaProperty{*name, *value, line};
}

}  // namespace

Result<std::vector<JavaProperty>> parse_java_properties(std::string_view text,
                                                        std::string_view path) {
  std::vector<JavaProperty> properties;
  std::map<std::string, std::size_t> last_lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    if (line.empty() || line.starts_with('#') || line.starts_with('!')) continue;

    const std::size_t first = number;
    std::string statement;
    for (; continues(line); ++number, line = take_line(text)) {
      statement += line.substr(0, line.size() - 1);
    }
    statement += line;

    auto property = parse_statement(statement, first);
    if (!property) {
      return fail(std::errc::invalid_argument,
                  R"({}:{}: a \u escape is malformed; write a backslash as \\)", path, first);
    }
    last_lines[property->name] = first;
    properties.push_back(std::move(*property));
  }
  std::erase_if(properties, [&](const JavaProperty& it) { return last_lines[it.name] != it.line; });
  return properties;
}

}  // namespace ramjet::config
