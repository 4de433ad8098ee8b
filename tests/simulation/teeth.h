#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

// A simulator has teeth if it fails a store that leaves out any one of the syncs that it needs.

namespace ramjet::simulation {

/// Kinds of sync that the store could do without.
extern const std::set<std::string> spare_syncs;

/// The first of those seeds at which a promise breaks, if the disk skips that kind of sync.
std::optional<std::uint64_t> first_to_miss(const std::string& sync, std::uint64_t first_seed,
                                           std::uint64_t last_seed);

}  // namespace ramjet::simulation
