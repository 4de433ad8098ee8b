#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tests/simulation/simulated_disk.h"

namespace ramjet::simulation {

struct Plan {
  std::uint64_t seed = 0;
  Sabotage sabotage;
  bool prints_trace = false;
};

struct Verdict {
  std::optional<std::string> broken_promise;
  std::uint64_t trace_hash = 0;
};

/// Takes one store through several processes, which end in crashes, power cuts or clean stops, and
/// checks it after each. The last meets no fault, and must find all that was promised.
Verdict play(const Plan& plan, Census& census);

}  // namespace ramjet::simulation
