#include "broker/append/recall_handle.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <vector>

#include "protocol/text.h"

namespace ramjet::broker {

// In RocketMQ's form the time is a millisecond after the timer's, and the base64 is padded.

std::optional<RecallHandle> RecallHandle::parse(std::string_view text) {
  std::string plain;
  if (!absl::WebSafeBase64Unescape({text.data(), text.size()}, &plain)) return std::nullopt;
  std::vector<std::string> words = absl::StrSplit(plain, absl::MaxSplits(' ', 4));
  if (words.size() != 5 || words[0] != "v1" || words[4].empty()) return std::nullopt;
  const auto time_ms = protocol::parse_integer<std::int64_t>(words[3]);
  if (!time_ms || *time_ms <= 0) return std::nullopt;
  return RecallHandle{std::move(words[1]), std::move(words[2]), *time_ms - 1, std::move(words[4])};
}

std::string RecallHandle::text() const {
  std::string encoded = absl::WebSafeBase64Escape(
      fmt::format("v1 {} {} {} {}", topic, broker_name, due_ms + 1, unique_key));
  return encoded.append((4 - encoded.size() % 4) % 4, '=');
}

}  // namespace ramjet::broker
