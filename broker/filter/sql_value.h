#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

// What the operators of an SQL92 filter yield. Applications rely on RocketMQ's answers, so these
// are the same even where standard SQL's differ.

namespace ramjet::broker::sql {

/// A missing property, and the third truth value.
struct Null {};

/// What comes of text that is not the number that it is compared with. Once an operator has looked
/// at it, the message is rejected.
struct Invalid {};

/// A property is text, and is converted to the type of what it is compared with.
using Value =
    std::variant<Null, Invalid, bool, std::int32_t, std::int64_t, double, std::string_view>;

enum class Order : std::uint8_t { less, less_or_equal, greater, greater_or_equal };

inline bool is_exactly(bool truth, const Value& value) {
  const bool* held = std::get_if<bool>(&value);
  return held != nullptr && *held == truth;
}

Value minus(const Value& operand);
Value equal(const Value& left, const Value& right);
Value ordered(Order order, const Value& left, const Value& right);

/// Text is false, whatever it says.
Value as_truth(const Value& operand);

// These take truth values.

Value opposite(const Value& operand);
Value both(const Value& left, const Value& right);
Value either(const Value& left, const Value& right);

}  // namespace ramjet::broker::sql
