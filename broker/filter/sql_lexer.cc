#include "broker/filter/sql_lexer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <array>

namespace ramjet::broker::sql {
namespace {

using Text = std::string_view;

constexpr std::array<Text, 12> keywords{"AND", "BETWEEN", "CONTAINS",   "ENDSWITH",
                                        "IN",  "IS",      "NOT",        "NULL",
                                        "OR",  "FALSE",   "STARTSWITH", "TRUE"};

bool same_word(Text one, Text other) {
  return absl::EqualsIgnoreCase({one.data(), one.size()}, {other.data(), other.size()});
}

bool is_digit(char byte) { return absl::ascii_isdigit(byte); }
bool is_in_name(char byte) { return absl::ascii_isalnum(byte) || byte == '_' || byte == '$'; }

bool has_at(Text text, std::size_t place, Text any_of) {
  return place < text.size() && any_of.find(text[place]) != Text::npos;
}

std::size_t end_of_run(Text text, std::size_t place, bool (*belongs)(char)) {
  while (place < text.size() && belongs(text[place])) ++place;
  return place;
}

/// Stops at a comment that is never closed.
void skip_blanks_and_comments(Text& rest) {
  for (;;) {
    if (has_at(rest, 0, " \t\n\r\f")) {
      rest.remove_prefix(1);
    } else if (rest.starts_with("--")) {
      rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
    } else if (rest.starts_with("/*") && rest.find("*/", 2) != Text::npos) {
      rest.remove_prefix(rest.find("*/", 2) + 2);
    } else {
      return;
    }
  }
}

Token number_at(Text rest) {
  const std::size_t digits = end_of_run(rest, 0, is_digit);
  std::size_t size = has_at(rest, digits, ".") ? end_of_run(rest, digits + 1, is_digit) : digits;
  if (has_at(rest, size, "eE")) {
    const std::size_t exponent = size + (has_at(rest, size + 1, "+-") ? 2 : 1);
    if (const std::size_t end = end_of_run(rest, exponent, is_digit); end > exponent) size = end;
  }
  if (size > digits) return {Token::Kind::real, rest.substr(0, size)};
  if (rest.front() == '0') return {Token::Kind::integer, rest.substr(0, 1)};
  return {Token::Kind::integer, rest.substr(0, size + (has_at(rest, size, "lL") ? 1 : 0))};
}

Token text_at(Text rest) {
  std::size_t size = 0;
  while (has_at(rest, size, "'")) {
    const std::size_t closing = rest.find('\'', size + 1);
    if (closing == Text::npos) return {Token::Kind::unclosed_text, rest};
    size = closing + 1;
  }
  return {Token::Kind::text, rest.substr(0, size)};
}

Token token_at(Text rest) {
  if (rest.empty()) return {Token::Kind::end, rest};
  if (rest.starts_with("/*")) return {Token::Kind::unclosed_comment, rest};
  if (rest.front() == '\'') return text_at(rest);
  if (is_digit(rest.front()) || (rest.front() == '.' && has_at(rest, 1, "0123456789"))) {
    return number_at(rest);
  }
  if (is_in_name(rest.front())) {
    const Text word = rest.substr(0, end_of_run(rest, 0, is_in_name));
    const bool is_keyword =
        std::ranges::any_of(keywords, [word](Text keyword) { return same_word(word, keyword); });
    return {is_keyword ? Token::Kind::keyword : Token::Kind::name, word};
  }
  const bool is_pair = rest.starts_with("<>") || rest.starts_with("<=") || rest.starts_with(">=");
  return {Token::Kind::symbol, rest.substr(0, is_pair ? 2 : 1)};
}

}  // namespace

bool Token::is(std::string_view word) const {
  return (kind == Token::Kind::keyword || kind == Token::Kind::symbol) && same_word(spelling, word);
}

Token take_token(std::string_view& rest) {
  skip_blanks_and_comments(rest);
  const Token token = token_at(rest);
  rest.remove_prefix(token.spelling.size());
  return token;
}

}  // namespace ramjet::broker::sql
