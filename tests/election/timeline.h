#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "runtime/clock.h"
#include "tests/simulation/random.h"

namespace ramjet::election {

/// Simulated time, and all the chance that there is.
class Timeline {
 public:
  using Action = std::function<void()>;

  Timeline(std::uint64_t seed, bool prints_trace) : random(seed), prints_trace_(prints_trace) {}

  Instant now() const { return now_; }
  void after(Duration delay, Action action);

  /// Runs the next action, unless that is past the deadline.
  bool step(Instant deadline);

  /// `machine` is -1 for the world at large.
  void trace(int machine, std::string_view event) const;

  /// Of the times of all actions so far.
  std::uint64_t fingerprint() const { return fingerprint_; }

  simulation::Random random;

 private:
  struct Due {
    Instant at;
    std::size_t slot = 0;
  };

  const bool prints_trace_;
  Instant now_{1h};
  /// A heap.
  std::vector<Due> due_;
  std::vector<Action> slots_;
  std::vector<std::size_t> free_slots_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace ramjet::election
