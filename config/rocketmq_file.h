#pragma once

#include <string>
#include <string_view>

#include "config/draft.h"

namespace ramjet::config {

/// The origin of a value that RocketMQ's file leaves out.
inline constexpr std::string_view rocketmq_default = "RocketMQ's default";

/// Reads a broker's properties file, or for Role::nameserver a name server's. What the file leaves
/// out gets RocketMQ's default. It fails if the syntax is wrong, and leaves the keys' faults in
/// `draft`.
Result<void> read_rocketmq_file(Draft& draft, const std::string& path, std::string_view text);

}  // namespace ramjet::config
