#pragma once

#include <cstdint>
#include <string_view>

namespace ramjet::broker::sql {

struct Token {
  enum class Kind : std::uint8_t {
    end,
    name,
    keyword,
    symbol,
    integer,
    real,
    text,
    unclosed_text,
    unclosed_comment,
  };

  /// Whether it is that symbol, or that keyword in any case.
  bool is(std::string_view word) const;

  Kind kind = Kind::end;
  /// A view of the expression, and so the token's place in it too.
  std::string_view spelling;
};

/// Removes the first token from `rest`, with the blanks and comments before it. A byte that starts
/// no token is a symbol, which no rule of the grammar takes.
Token take_token(std::string_view& rest);

}  // namespace ramjet::broker::sql
