#pragma once

#include <cstdint>
#include <utility>

#include "bench/tally.h"
#include "bench/workload.h"
#include "protocol/connection.h"

namespace ramjet::bench {

/// Counts the messages that become visible by asking where the topic's queues end, so that no
/// consumer limits the rate. All that it is given must outlive it.
class Watcher {
 public:
  Watcher(const Workload& workload, protocol::Connection& broker)
      : workload_(workload), broker_(broker) {}

  /// Counting starts from the queues' present ends.
  Task<Result<void>> start();
  /// What appears before `first_due` is early, which is an error.
  Task<Result<void>> look(Instant first_due);

  /// Since the start.
  std::uint64_t seen() const { return seen_; }
  /// Yields what has appeared since the last call.
  Tally take_tally() { return std::exchange(tally_, {}); }

 private:
  Task<Result<std::uint64_t>> sum_of_ends();

  const Workload& workload_;
  protocol::Connection& broker_;
  std::uint64_t at_start_ = 0;
  std::uint64_t seen_ = 0;
  Tally tally_;
};

}  // namespace ramjet::bench
