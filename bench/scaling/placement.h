#pragma once

#include <vector>

namespace ramjet::bench {

/// The CPUs that are hardware threads of one physical core.
using Siblings = std::vector<unsigned>;

/// Of the CPUs that this process may use, in the order of their first CPUs.
std::vector<Siblings> physical_cores();

struct Placement {
  /// Both are ascending.
  std::vector<unsigned> broker;
  std::vector<unsigned> generator;
};

/// Gives the generator the last physical cores, whole, until it has that many CPUs, and the broker
/// the rest, which may be none.
Placement place(std::vector<Siblings> cores, unsigned generator_cpus);

}  // namespace ramjet::bench
