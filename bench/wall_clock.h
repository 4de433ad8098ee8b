#pragma once

#include <cstdint>

#include "runtime/clock.h"

namespace ramjet::bench {

/// Translates between the generator's steady clock and the wall clock, which messages speak of.
class WallClock {
 public:
  /// Milliseconds since 1970, rounded up.
  std::int64_t ms_at(Instant instant) const {
    return std::chrono::ceil<std::chrono::milliseconds>(instant - origin_ + wall_origin_).count();
  }

  Instant instant_at(std::int64_t wall_ms) const {
    return origin_ + (wall_ms * 1ms - wall_origin_);
  }

 private:
  /// Read in this order, so that the gap between the readings makes no timer look early.
  Instant origin_ = now();
  Duration wall_origin_ = std::chrono::system_clock::now().time_since_epoch();
};

}  // namespace ramjet::bench
