#include "tests/simulation/teeth.h"

#include "tests/simulation/scenario.h"

namespace ramjet::simulation {

const std::set<std::string> spare_syncs{
    // Directory::mark_running syncs the same directory before anything relies on it.
    "Directory::adopt data",
    // Directory::lock has made the store's directory durable.
    "Directory::sync_parents .",
    // A request that is lost was never taken up, and its file is empty.
    "make_durable_directories data",
    "replace_state_file data/ramjet/rebuild.tmp",
    // A mended queue that is lost is mended again, and the next checkpoint syncs it.
    "Mender::finish data/consumequeue",
};

std::optional<std::uint64_t> first_to_miss(const std::string& sync, std::uint64_t first_seed,
                                           std::uint64_t last_seed) {
  Census census;
  for (std::uint64_t seed = first_seed;; ++seed) {
    if (play({.seed = seed, .sabotage = {.ignored_sync = sync}}, census).broken_promise)
      return seed;
    if (seed == last_seed) return std::nullopt;
  }
}

}  // namespace ramjet::simulation
