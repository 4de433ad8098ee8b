#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ramjet::broker {

/// What a producer gets for a timed message, and shows to take it back. Proxies read it too.
struct RecallHandle {
  std::string topic;
  std::string broker_name;
  std::int64_t due_ms = 0;
  std::string unique_key;

  static std::optional<RecallHandle> parse(std::string_view text);
  std::string text() const;
};

}  // namespace ramjet::broker
