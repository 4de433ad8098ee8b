#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "broker/replication/elected/machine/record.h"
#include "runtime/clock.h"
#include "runtime/units.h"

namespace ramjet::election {

// Silence is counted in ticks, and a process that was paused gets one tick for the whole pause. So
// it never blames others for what it did not listen to.

/// A master that is silent for more ticks is replaced.
inline constexpr int failover_ticks = 10;
/// A replica that lags for more is removed from the set. It is the shorter, so that when two cannot
/// hear each other, the master stays.
inline constexpr int removal_ticks = 5;
/// A replica that lags for no more keeps pace, as it must to join the set.
inline constexpr int pace_ticks = 2;

struct Settings {
  std::string group;
  MemberId id = 0;
  Address address;
  std::size_t min_in_sync = 2;
  Duration failover_timeout = 2s;
  std::int64_t segment_size = 0;
  /// The boot id, unless the log syncs all that it acknowledges.
  std::string unsynced_in_boot;
  /// The most that one Data carries.
  std::int64_t frame_bytes = 256_KiB;
  /// How much of the end of a log that has no epochs must match the master's. It spans a whole
  /// record, whose offsets and times no other log has.
  std::int64_t proof_bytes = 8_MiB;

  /// The least time from one tick to the next.
  Duration tick() const { return failover_timeout / failover_ticks; }
};

}  // namespace ramjet::election
