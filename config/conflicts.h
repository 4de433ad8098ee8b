#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"

namespace ramjet::config {

/// Values that are each valid, and together make no sense.
struct Conflict {
  /// The first of them that was set is blamed.
  std::vector<std::string_view> keys;
  std::string cause;
};

std::vector<Conflict> conflicts_in(const Settings& settings, Role role);

}  // namespace ramjet::config
