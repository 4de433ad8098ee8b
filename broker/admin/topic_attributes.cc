#include "broker/admin/topic_attributes.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <vector>

#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::broker {
namespace {

using protocol::ResponseCode;

Result<void> check_attribute(const std::string& key, const std::string& value) {
  static const std::map<std::string, std::vector<std::string_view>> choices{
      {"message.type",
       {"UNSPECIFIED", "NORMAL", "FIFO", "DELAY", "TRANSACTION", "PRIORITY", "MIXED"}},
      {"queue.type", {"SimpleCQ"}},
      {"cleanup.policy", {"DELETE"}},
  };
  const auto found = choices.find(key);
  const bool is_known = found != choices.end()
                            ? std::ranges::count(found->second, value) > 0
                            : key == "reserve.time" && protocol::parse_integer<std::int64_t>(value);
  if (is_known) return {};
  return fail(ResponseCode::invalid_parameter, "the topic attribute {} is not supported by Ramjet",
              protocol::excerpt(key + "=" + value));
}

}  // namespace

Result<Attributes> change_attributes(Attributes attributes, std::string_view changes) {
  const std::vector<std::string> pieces =
      absl::StrSplit(std::string(changes), ',', absl::SkipEmpty());
  for (const std::string& piece : pieces) {
    const std::size_t equals = piece.find('=');
    if (piece.starts_with('-') && equals == std::string::npos) {
      attributes.erase(piece.substr(1));
    } else if (piece.starts_with('+') && equals != std::string::npos) {
      const std::string key = piece.substr(1, equals - 1);
      const std::string value = piece.substr(equals + 1);
      if (const auto checked = check_attribute(key, value); !checked) return pass_on(checked);
      attributes[key] = value;
    } else {
      return fail(ResponseCode::invalid_parameter, "attributes: {} is neither +key=value nor -key",
                  protocol::excerpt(piece));
    }
  }
  return attributes;
}

}  // namespace ramjet::broker
