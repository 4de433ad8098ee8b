#include "config/translation.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "config/quantity.h"
#include "protocol/bodies/catalog.h"

namespace ramjet::config {
namespace {

std::string bracketed(const std::string& host) {
  return absl::StrContains(host, ':') && !host.starts_with('[') ? "[" + host + "]" : host;
}

/// For a key whose value RocketMQ reads as we do, and spells in a way of its own.
std::string as_rocketmq_spells(const Key& key, const std::string& text) {
  if (key.name == "replication.role" || key.name == "broker.request_mode")
    return absl::AsciiStrToUpper(text);
  if (key.name == "store.delay_levels") return absl::StrReplaceAll(text, {{",", " "}});
  if (key.name == "store.delete_hours") {
    std::vector<std::string> hours = absl::StrSplit(text, ',', absl::SkipEmpty());
    return fmt::format("{:0>2}", fmt::join(hours, ";"));
  }
  if (key.name.ends_with("_size")) return std::to_string(*parse_size(text, 0, INT64_MAX));
  if (key.value.shape == Value::Shape::string) return text;
  return absl::StrReplaceAll(text, {{",", ";"}});
}

}  // namespace

Result<std::string> translate(const Property& property, const std::string& value,
                              const std::string& present) {
  const auto with_unit = [&](std::string_view unit) {
    const auto [min, max] = property.clamp.value_or(Property::Range{0, INT32_MAX});
    return parse_integer(value, 0, INT32_MAX).map([&](std::int64_t count) {
      return fmt::format("{}{}", std::clamp(count, min, max), unit);
    });
  };
  const auto has_bit = [&](std::int32_t bit) {
    return parse_integer(value, 0, 15).map([&](std::int64_t bits) {
      return fmt::to_string((bits & bit) != 0);
    });
  };
  switch (property.form) {
    using enum Property::Form;
    case same:
      break;
    case number:
      return with_unit("");
    case negated:
      return parse_word(value, {"true", "false"}).map([](std::size_t at) {
        return fmt::to_string(at != 0);
      });
    case milliseconds:
      return with_unit("ms");
    case seconds:
      return with_unit("s");
    case hours:
      return with_unit("h");
    case host:
      return bracketed(value);
    case listen_host:
      return bracketed(value) + present.substr(present.rfind(':'));
    case listen_port:
      return present.substr(0, present.rfind(':') + 1) + value;
    case flush_type:
      return parse_word(value, {"ASYNC_FLUSH", "SYNC_FLUSH"}).map([](std::size_t at) {
        return std::string(at == 0 ? "async" : "sync");
      });
    case read_bit:
      return has_bit(protocol::permission::read);
    case write_bit:
      return has_bit(protocol::permission::write);
  }
  return value;
}

std::string translate_back(const Key& key, const Property& property, const std::string& present) {
  const std::string text = key.value.text();
  const auto in_units_of = [&](Duration unit) {
    return std::to_string(*parse_duration(text) / unit);
  };
  const auto with_bit = [&](std::int32_t bit) {
    return std::to_string(parse_integer(present, 0, 15).value_or(0) | (text == "true" ? bit : 0));
  };
  const Endpoint endpoint = Endpoint::parse(text).value_or(Endpoint());
  switch (property.form) {
    using enum Property::Form;
    case same:
    case number:
      break;
    case negated:
      return fmt::to_string(text != "true");
    case milliseconds:
      return in_units_of(1ms);
    case seconds:
      return in_units_of(1s);
    case hours:
      return in_units_of(1h);
    case host:
    case listen_host:
      return endpoint.host;
    case listen_port:
      return std::to_string(endpoint.port);
    case flush_type:
      return absl::AsciiStrToUpper(text) + "_FLUSH";
    case read_bit:
      return with_bit(protocol::permission::read);
    case write_bit:
      return with_bit(protocol::permission::write);
  }
  return as_rocketmq_spells(key, text);
}

}  // namespace ramjet::config
