#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/clock.h"
#include "runtime/units.h"

namespace ramjet::store {

/// How durable a record is when it is acknowledged.
enum class Flush {
  /// Written: it survives the process.
  async,
  /// Synced: it survives a power cut.
  sync,
};

inline constexpr std::int32_t max_delay_levels = 64;

struct Options {
  std::string dir = "data";
  Flush flush = Flush::async;
  /// Under async flush, the longest that a record waits for its sync to start.
  Duration flush_interval = 500ms;
  /// Fixed when the store is created.
  std::uint64_t segment_size = 1_GiB;
  /// From level 1 on; one to max_delay_levels of them. A queue entry holds its message's due time.
  std::vector<Duration> delay_levels{1s,   5s,   10s,  30s,  1min,  2min,  3min,  4min, 5min,
                                     6min, 7min, 8min, 9min, 10min, 20min, 30min, 1h,   2h};
  /// Whether messages can be found by key.
  bool key_index = true;
};

}  // namespace ramjet::store
