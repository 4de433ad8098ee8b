#pragma once

#include <cstdint>
#include <optional>

#include "bench/workload.h"

namespace ramjet::bench {

/// When one connection's requests are due. At a fixed rate the connections take turns, so that
/// together they send at even intervals; in a closed loop every request is due at once.
class Schedule {
 public:
  Schedule(const Workload& workload, unsigned connection, Instant start);

  /// Whether the connection's request with this index, counted from 0, is still to be sent.
  /// It is never too late for the first, so that even the shortest run measures something.
  bool includes(std::uint64_t index, Instant time) const {
    return index < requests_ && (index == 0 || time < cut_off_);
  }

  /// Nothing in a closed loop.
  std::optional<Instant> due(std::uint64_t index) const;

 private:
  const Workload& workload_;
  unsigned connection_;
  Instant start_;
  std::uint64_t requests_;
  Instant cut_off_ = Instant::max();
};

}  // namespace ramjet::bench
