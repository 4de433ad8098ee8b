#pragma once

#include <optional>

#include "runtime/clock.h"
#include "runtime/core.h"

namespace ramjet::bench {

/// Reads the clock once a loop turn. That shortens no latency: all that a turn receives had arrived
/// before it began, and what it sends leaves at its end. Await end_of_turn() before destroying it.
class TurnClock final : Job {
 public:
  Instant time() {
    if (!reading_) {
      reading_ = now();
      schedule_at_end_of_turn(*this);
    }
    return *reading_;
  }

 private:
  void run() override { reading_.reset(); }

  std::optional<Instant> reading_;
};

}  // namespace ramjet::bench
