#pragma once

#include <span>
#include <string>
#include <string_view>

#include "config/draft.h"

namespace ramjet::config {

/// A RocketMQ key that Ramjet has no counterpart for, and must not ignore.
struct Guard {
  std::string_view name;
  /// The only value that lets Ramjet start.
  std::string_view harmless;
  /// Completes "Ramjet ...".
  std::string_view lack;
};

std::span<const Guard> guards();

/// Reads a broker's properties file, or for Role::nameserver a name server's. What the file leaves
/// out gets RocketMQ's default.
Result<void> read_rocketmq_file(Draft& draft, const std::string& path, std::string_view text);

}  // namespace ramjet::config
