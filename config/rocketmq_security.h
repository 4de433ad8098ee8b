#pragma once

#include <string>
#include <vector>

#include "config/draft.h"
#include "config/java_properties.h"

namespace ramjet::config {

/// Applies those of RocketMQ's security keys that make sense only together, or hold two of ours,
/// and removes them from `lines`. No spelling, and no order of lines, turns anything off.
void take_security_lines(Draft& draft, const std::string& path, std::vector<JavaProperty>& lines);

}  // namespace ramjet::config
