#include "config/value.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "protocol/names.h"
#include "protocol/text.h"

namespace ramjet::config {
namespace {

using protocol::excerpt;
using Shape = Value::Shape;

constexpr auto invalid = std::errc::invalid_argument;

std::string in_quotes(std::string_view text) {
  Buffer out;
  protocol::append_json_string(out, text);  // Every JSON string that this writes is a TOML one.
  return std::string(out.view());
}

std::vector<std::string> split_list(std::string_view text, const char* separators = ",;") {
  std::vector<std::string> items =
      absl::StrSplit(std::string(text), absl::ByAnyChar(separators), absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

std::string range_text(Duration min, Duration max) {
  return duration_text(min) + " to " + duration_text(max);
}

Result<Duration> parse_duration_within(std::string_view text, Duration min, Duration max) {
  auto parsed = parse_duration(text);
  if (parsed && (*parsed < min || *parsed > max)) {
    return fail(invalid, "{} is not from {}", duration_text(*parsed), range_text(min, max));
  }
  return parsed;
}

/// An address that somebody connects to.
Result<Endpoint> parse_destination(std::string_view text) {
  auto endpoint = Endpoint::parse(text);
  if (endpoint && endpoint->port == 0) return fail(invalid, "{} has port 0", excerpt(text));
  return endpoint;
}

Result<void> check_path(std::string_view text) {
  if (text.empty()) return fail(invalid, "the path is empty");
  if (std::ranges::any_of(text, absl::ascii_iscntrl)) {
    return fail(invalid, "{} has a control character", excerpt(text));
  }
  // Java reads such bytes as Latin-1, so they would name another directory than RocketMQ's.
  if (protocol::has_lost_characters(text)) return fail(invalid, "{} is not UTF-8", excerpt(text));
  return {};
}

Result<std::string> parse_url(std::string_view text) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (!text.starts_with(scheme)) continue;
    text.remove_prefix(scheme.size());
    if (text.ends_with('/')) text.remove_suffix(1);
    return parse_destination(text).map(
        [&](const Endpoint& server) { return std::string(scheme) + server.text(); });
  }
  return fail(invalid, "{} does not start with http:// or https://", excerpt(text));
}

/// Leaves out repeats.
template <typename Item>
Result<std::vector<Item>> parse_set(std::string_view text, std::size_t most,
                                    Result<Item> (*parse_item)(std::string_view)) {
  std::vector<Item> items;
  for (const std::string& part : split_list(text)) {
    const auto item = parse_item(part);
    if (!item) return pass_on(item);
    if (std::ranges::count(items, *item) == 0) items.push_back(*item);
    if (items.size() > most) return fail(invalid, "there are more than {} addresses", most);
  }
  return items;
}

template <typename Item>
std::string list_text(const std::vector<Item>& items) {
  std::string text;
  for (const Item& item : items) text += (text.empty() ? "" : ",") + item.text();
  return text;
}

std::string optional_text(const std::optional<Endpoint>& at) { return at ? at->text() : ""; }

template <typename Check>
Value checked_text(std::string& target, std::string accepts, Check check) {
  return bind_value(
      target, Shape::string, std::move(accepts),
      [check](std::string_view text) { return check(text).map([&] { return text; }); },
      std::identity());
}

Value bind_boolean(auto& target) {
  return bind_value(
      target, Shape::boolean, "true or false",
      [](std::string_view text) {
        return parse_word(text, {"true", "false"}).map([](std::size_t at) { return at == 0; });
      },
      [](bool on) { return fmt::to_string(on); });
}

Value bind_size(auto& target, std::uint64_t min, std::uint64_t max) {
  return bind_value(
      target, Shape::string, size_text(min) + " to " + size_text(max),
      [=](std::string_view text) { return parse_size(text, min, max); }, size_text);
}

}  // namespace

std::string Value::toml() const {
  if (shape == Shape::string) return in_quotes(text());
  if (shape == Shape::boolean || shape == Shape::integer) return text();
  std::vector<std::string> items = split_list(text());
  if (shape == Shape::list) std::ranges::transform(items, items.begin(), in_quotes);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

Result<std::size_t> parse_word(std::string_view text, const std::vector<std::string_view>& words) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (absl::EqualsIgnoreCase(std::string(text), std::string(words[index]))) return index;
  }
  return fail(invalid, "{} is not {}", excerpt(text), alternatives(words));
}

std::string alternatives(const std::vector<std::string_view>& words) {
  return fmt::format("{} or {}", fmt::join(std::span(words).first(words.size() - 1), ", "),
                     words.back());
}

Result<std::vector<Endpoint>> parse_endpoints(std::string_view text) {
  return parse_set(text, 64, parse_destination);
}

std::string endpoints_text(const std::vector<Endpoint>& endpoints) { return list_text(endpoints); }

Value boolean(bool& target) { return bind_boolean(target); }

Value boolean(Live<bool>& target) { return bind_boolean(target); }

Value size(std::uint64_t& target, std::uint64_t min, std::uint64_t max) {
  return bind_size(target, min, max);
}

Value size(Live<std::uint64_t>& target, std::uint64_t min, std::uint64_t max) {
  return bind_size(target, min, max);
}

Value integer(Live<std::int32_t>& target, std::int32_t min, std::int32_t max) {
  const auto parse = [=](std::string_view text) {
    return parse_integer(text, min, max).map([](auto number) {
      return static_cast<std::int32_t>(number);
    });
  };
  return bind_value(target, Shape::integer, fmt::format("{} to {}", min, max), parse,
                    [](std::int32_t number) { return std::to_string(number); });
}

Value duration(Duration& target, Duration min, Duration max) {
  return bind_value(
      target, Shape::string, range_text(min, max),
      [=](std::string_view text) { return parse_duration_within(text, min, max); }, duration_text);
}

Value durations(std::vector<Duration>& target, std::size_t max_count, Duration min, Duration max) {
  const auto parse = [=](std::string_view text) -> Result<std::vector<Duration>> {
    const std::vector<std::string> items = split_list(text, ",; \t\r\n");
    if (items.empty() || items.size() > max_count) {
      return fail(invalid, "there are {} durations, and not 1 to {}", items.size(), max_count);
    }
    std::vector<Duration> parsed;
    for (const std::string& item : items) {
      const auto one = parse_duration_within(item, min, max);
      if (!one) return pass_on(one);
      parsed.push_back(*one);
    }
    return parsed;
  };
  const auto format = [](const std::vector<Duration>& items) {
    std::string text;
    for (const Duration item : items) text += (text.empty() ? "" : ",") + duration_text(item);
    return text;
  };
  return bind_value(target, Shape::list,
                    fmt::format("1 to {} durations of {}", max_count, range_text(min, max)), parse,
                    format);
}

Value hours_of_day(std::vector<std::int32_t>& target) {
  const auto parse = [](std::string_view text) -> Result<std::vector<std::int32_t>> {
    std::set<std::int32_t> hours;
    for (const std::string& item : split_list(text)) {
      const auto hour = parse_integer(item, 0, 23);
      if (!hour) return pass_on(hour);
      hours.insert(static_cast<std::int32_t>(*hour));
    }
    return std::vector(hours.begin(), hours.end());
  };
  return bind_value(target, Shape::integer_list, "a list of hours, 0 to 23", parse,
                    [](const auto& hours) { return fmt::to_string(fmt::join(hours, ",")); });
}

Value word(std::string& target, const std::vector<std::string_view>& words) {
  return bind_value(
      target, Shape::string, alternatives(words),
      [=](std::string_view text) {
        return parse_word(text, words).map([&](std::size_t at) { return words[at]; });
      },
      std::identity());
}

Value any_text(std::string& target) {
  return checked_text(target, "a string", [](std::string_view) { return Result<void>(); });
}

Value secret(std::string& target) {
  Value value = any_text(target);
  value.text = [&target] { return std::string(target.empty() ? "" : "(hidden)"); };
  value.is_secret = true;
  return value;
}

Value path(std::string& target) { return checked_text(target, "a path", check_path); }

Value optional_path(std::string& target) {
  return checked_text(target, "a path", [](std::string_view text) {
    return text.empty() ? Result<void>() : check_path(text);
  });
}

Value user_name(std::string& target) {
  return checked_text(target, "1 to 255 ASCII characters, with no space or colon",
                      protocol::check_user_name);
}

Value name(std::string& target) {
  // A cluster and a broker each have a topic of their name, which sets the limit.
  static constexpr std::string_view accepts = "1 to 127 ASCII letters, digits or ._-";
  return checked_text(target, std::string(accepts), [](std::string_view text) -> Result<void> {
    const auto belongs = [](unsigned char c) {
      return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
    };
    if (!text.empty() && text.size() <= 127 && std::ranges::all_of(text, belongs)) return {};
    return fail(invalid, "{} is not {}", excerpt(text), accepts);
  });
}

Value listen_address(Endpoint& target, std::uint16_t min_port, std::uint16_t max_port) {
  const auto parse = [=](std::string_view text) -> Result<Endpoint> {
    auto endpoint = Endpoint::parse(text);
    if (endpoint && (endpoint->port < min_port || endpoint->port > max_port)) {
      return fail(invalid, "port {} is not from {} to {}", endpoint->port, min_port, max_port);
    }
    return endpoint;
  };
  return bind_value(target, Shape::string, "HOST:PORT", parse, std::mem_fn(&Endpoint::text));
}

Value advertised_address(std::optional<Endpoint>& target) {
  const auto parse = [](std::string_view text) -> Result<std::optional<Endpoint>> {
    if (text.empty()) return std::nullopt;
    const bool has_port = text.find(':') != std::string_view::npos && !text.ends_with(']');
    auto endpoint = has_port ? parse_destination(text) : Endpoint::parse(std::string(text) + ":0");
    if (!endpoint && !has_port) return fail(invalid, "{} is not a host", excerpt(text));
    if (endpoint && endpoint->is_wildcard()) {
      return fail(invalid, "clients cannot connect to {}", excerpt(text));
    }
    return endpoint;
  };
  return bind_value(target, Shape::string, "HOST or HOST:PORT", parse, optional_text);
}

Value optional_address(std::optional<Endpoint>& target) {
  const auto parse = [](std::string_view text) -> Result<std::optional<Endpoint>> {
    if (text.empty()) return std::nullopt;
    return parse_destination(text);
  };
  return bind_value(target, Shape::string, "HOST:PORT", parse, optional_text);
}

Value optional_listen_address(std::optional<Endpoint>& target) {
  const auto parse = [](std::string_view text) -> Result<std::optional<Endpoint>> {
    if (text.empty()) return std::nullopt;
    return Endpoint::parse(text);
  };
  return bind_value(target, Shape::string, "HOST:PORT", parse, optional_text);
}

Value addresses(std::vector<Endpoint>& target) {
  return bind_value(target, Shape::list, "a list of HOST:PORT", parse_endpoints, endpoints_text);
}

Value networks(std::vector<Network>& target) {
  return bind_value(
      target, Shape::list, "a list of ADDRESS or ADDRESS/BITS",
      [](std::string_view text) { return parse_set(text, 1024, Network::parse); },
      list_text<Network>);
}

Value urls(std::vector<std::string>& target) {
  const auto parse = [](std::string_view text) -> Result<std::vector<std::string>> {
    // Before it is split, since no error may quote a piece of a password.
    if (text.find('@') != std::string_view::npos) {
      return fail(invalid, "a user and a password have keys of their own, and no place in a URL");
    }
    return parse_set(text, 16, parse_url);
  };
  return bind_value(target, Shape::list, "a list of http://HOST:PORT or https://HOST:PORT", parse,
                    [](const auto& items) { return fmt::to_string(fmt::join(items, ",")); });
}

}  // namespace ramjet::config
