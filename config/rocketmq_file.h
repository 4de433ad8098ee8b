#pragma once

#include <span>
#include <string>
#include <string_view>

#include "config/draft.h"

namespace ramjet::config {

/// The origin of a value that RocketMQ's file leaves out.
inline constexpr std::string_view rocketmq_default = "RocketMQ's default";

/// A RocketMQ key that Ramjet has no counterpart for, and must not pass over lightly: it bears on
/// safety, on security or on what the stored data means.
struct Guard {
  enum class Verdict { stop, warn };

  std::string_view name;
  /// The value that describes Ramjet as it is.
  std::string_view harmless;
  /// Completes "Ramjet ...".
  std::string_view lack;
  /// On any other value.
  Verdict verdict = Verdict::stop;
};

std::span<const Guard> guards();

/// Reads a broker's properties file, or for Role::nameserver a name server's. What the file leaves
/// out gets RocketMQ's default. It fails if the syntax is wrong, and leaves the keys' faults in
/// `draft`.
Result<void> read_rocketmq_file(Draft& draft, const std::string& path, std::string_view text);

}  // namespace ramjet::config
