#include "broker/filter/sql_value.h"

#include <absl/strings/charconv.h>
#include <absl/strings/match.h>

#include <cmath>
#include <compare>
#include <limits>
#include <optional>

#include "protocol/text.h"

namespace ramjet::broker::sql {
namespace {

using Text = std::string_view;

/// Nothing if the two cannot be compared.
using Comparison = std::optional<std::strong_ordering>;

template <typename T>
constexpr bool is_number = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

template <typename T>
bool is(const Value& value) {
  return std::holds_alternative<T>(value);
}

/// Takes what Java's Double.valueOf takes.
std::optional<double> parse_double(Text text) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  text = protocol::java_trim(text);
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (text == "Infinity") return sign * infinity;

  if (text.find_first_of("0123456789.") != 0) return std::nullopt;
  if (Text("dDfF").find(text.back()) != Text::npos) text.remove_suffix(1);
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (is_hexadecimal && text.find_first_of("pP") == Text::npos) return std::nullopt;
  double number = 0;
  const auto [stop, error] = absl::from_chars(text.data(), text.data() + text.size(), number);
  if (stop != text.data() + text.size()) return std::nullopt;
  return sign * (error == std::errc::result_out_of_range && number > 1 ? infinity : number);
}

template <typename Number>
std::optional<Number> parse_number(Text text) {
  if constexpr (std::is_same_v<Number, double>) {
    return parse_double(text);
  } else {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    return protocol::parse_integer<Number>(text);
  }
}

/// As in Java, NaN is above all else and -0 is below 0.
template <typename Number>
Comparison compare_numbers(std::optional<Number> left, std::optional<Number> right) {
  if (!left || !right) return std::nullopt;
  if constexpr (std::is_same_v<Number, double>) {
    if (std::isnan(*left) || std::isnan(*right)) return std::isnan(*left) <=> std::isnan(*right);
    if (*left == *right) return std::signbit(*right) <=> std::signbit(*left);
    return *left < *right ? std::strong_ordering::less : std::strong_ordering::greater;
  } else {
    return *left <=> *right;
  }
}

struct Comparer {
  template <typename Left, typename Right>
  Comparison operator()(Left left, Right right) const {
    if constexpr (is_number<Left> && is_number<Right>) {
      using Wider = std::common_type_t<Left, Right>;
      return compare_numbers<Wider>(static_cast<Wider>(left), static_cast<Wider>(right));
    } else if constexpr (is_number<Left> && std::is_same_v<Right, Text>) {
      return compare_numbers<Left>(left, parse_number<Left>(right));
    } else if constexpr (std::is_same_v<Left, Text> && is_number<Right>) {
      return compare_numbers<Right>(parse_number<Right>(left), right);
    } else {
      return std::strong_ordering::less;
    }
  }
  Comparison operator()(Text left, Text right) const { return left <=> right; }
  Comparison operator()(bool left, bool right) const { return left <=> right; }
  Comparison operator()(Text left, bool right) const {
    return absl::EqualsIgnoreCase({left.data(), left.size()}, "true") <=> right;
  }
  /// RocketMQ converts text to a boolean only on the left.
  Comparison operator()(bool /*left*/, Text /*right*/) const { return std::nullopt; }
};

/// AND if `decisive` is false, OR if it is true.
Value connect(bool decisive, const Value& left, const Value& right) {
  if (is<Invalid>(left) || is_exactly(decisive, left)) return left;
  if (is<Invalid>(right) || is_exactly(decisive, right)) return right;
  return is<Null>(left) ? left : right;
}

}  // namespace

Value minus(const Value& operand) {
  if (const auto* number = std::get_if<std::int32_t>(&operand)) return -*number;
  if (const auto* number = std::get_if<std::int64_t>(&operand)) return -*number;
  if (const auto* number = std::get_if<double>(&operand)) return -*number;
  return is<Invalid>(operand) ? operand : Null{};
}

Value equal(const Value& left, const Value& right) {
  if (is<Invalid>(left) || is<Invalid>(right)) return Invalid{};
  if (is<Null>(right)) return is<Null>(left);
  if (is<Null>(left)) return Null{};
  const Comparison comparison = std::visit(Comparer{}, left, right);
  if (!comparison) return Invalid{};
  return std::is_eq(*comparison);
}

Value ordered(Order order, const Value& left, const Value& right) {
  if (is<Null>(left) || is<Invalid>(left)) return left;
  if (is<Null>(right) || is<Invalid>(right)) return right;
  const Comparison comparison =
      is<Text>(left) && is<Text>(right)
          ? compare_numbers(parse_double(std::get<Text>(left)), parse_double(std::get<Text>(right)))
          : std::visit(Comparer{}, left, right);
  if (!comparison) return Invalid{};
  switch (order) {
    case Order::less:
      return std::is_lt(*comparison);
    case Order::less_or_equal:
      return std::is_lteq(*comparison);
    case Order::greater:
      return std::is_gt(*comparison);
    case Order::greater_or_equal:
      return std::is_gteq(*comparison);
  }
}

Value as_truth(const Value& operand) { return is<Text>(operand) ? false : operand; }

Value opposite(const Value& operand) {
  return is<bool>(operand) ? !std::get<bool>(operand) : operand;
}

Value both(const Value& left, const Value& right) { return connect(false, left, right); }

Value either(const Value& left, const Value& right) { return connect(true, left, right); }

}  // namespace ramjet::broker::sql
