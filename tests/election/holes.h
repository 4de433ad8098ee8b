#pragma once

#include <span>
#include <string_view>

#include "broker/replication/elected/machine/rules.h"

namespace ramjet::election {

/// The rules with one of them taken away.
struct Hole {
  std::string_view name;
  const Rules& rules;
  /// The kind of promise that then breaks.
  std::string_view harm;
};

std::span<const Hole> holes();

}  // namespace ramjet::election
