#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/quantity.h"
#include "runtime/endpoint.h"
#include "runtime/live.h"
#include "runtime/network.h"

namespace ramjet::config {

/// One option, seen as text, which is what every source of settings boils down to.
/// It refers to its option, which must outlive it.
struct Value {
  /// How TOML spells it. As text, a list's items are joined by commas.
  enum class Shape { boolean, integer, string, list, integer_list };

  Shape shape;
  /// For people: "1MiB to 1GiB".
  std::string accepts;
  std::function<Result<void>(std::string_view)> set;
  std::function<std::string()> text;
  /// Its text only tells whether it is empty.
  bool is_secret = false;

  std::string toml() const;
};

/// Makes a Value of `parse`, from text to Result<T>, and `format`, from T to text.
template <typename T, typename Parse, typename Format>
Value bind_value(T& target, Value::Shape shape, std::string accepts, Parse parse, Format format) {
  return {shape, std::move(accepts),
          [&target, parse](std::string_view text) {
            return parse(text).map([&](const auto& parsed) { target = static_cast<T>(parsed); });
          },
          [&target, format] { return format(target); }};
}

/// The position of `text` among `words`, in any case.
Result<std::size_t> parse_word(std::string_view text, const std::vector<std::string_view>& words);
/// "a, b or c"
std::string alternatives(const std::vector<std::string_view>& words);
/// Addresses that are separated by commas or, as RocketMQ does it, by semicolons.
Result<std::vector<Endpoint>> parse_endpoints(std::string_view text);
std::string endpoints_text(const std::vector<Endpoint>& endpoints);

Value boolean(bool& target);
Value boolean(Live<bool>& target);
Value size(std::uint64_t& target, std::uint64_t min, std::uint64_t max);
Value size(Live<std::uint64_t>& target, std::uint64_t min, std::uint64_t max);
Value duration(Duration& target, Duration min, Duration max);
/// At least one. Spaces separate them too.
Value durations(std::vector<Duration>& target, std::size_t max_count, Duration min, Duration max);
/// Any number of them, which come out in order.
Value hours_of_day(std::vector<std::int32_t>& target);
Value word(std::string& target, const std::vector<std::string_view>& words);
Value any_text(std::string& target);
Value secret(std::string& target);
Value path(std::string& target);
Value optional_path(std::string& target);
/// A cluster's or a broker's.
Value name(std::string& target);
Value user_name(std::string& target);
Value listen_address(Endpoint& target, std::uint16_t min_port, std::uint16_t max_port);
/// May be empty. The port is 0 if the text has none.
Value advertised_address(std::optional<Endpoint>& target);
Value optional_address(std::optional<Endpoint>& target);
Value optional_listen_address(std::optional<Endpoint>& target);
Value addresses(std::vector<Endpoint>& target);
Value networks(std::vector<Network>& target);
/// Of HTTP servers, with no path.
Value urls(std::vector<std::string>& target);

template <std::integral T>
Value integer(T& target, std::int64_t min, std::int64_t max) {
  return bind_value(
      target, Value::Shape::integer, fmt::format("{} to {}", min, max),
      [=](std::string_view text) { return parse_integer(text, min, max); },
      [](T number) { return std::to_string(number); });
}

Value integer(Live<std::int32_t>& target, std::int32_t min, std::int32_t max);

/// `words` name the enumerators, in their order.
template <typename Enum>
Value choice(Enum& target, const std::vector<std::string_view>& words) {
  return bind_value(
      target, Value::Shape::string, alternatives(words),
      [=](std::string_view text) { return parse_word(text, words); },
      [=](Enum chosen) { return std::string(words[static_cast<std::size_t>(chosen)]); });
}

}  // namespace ramjet::config
