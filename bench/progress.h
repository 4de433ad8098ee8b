#pragma once

#include "bench/worker.h"

namespace ramjet::bench {

/// Prints a line a second to standard error, and the first error as soon as there is one.
class Progress {
 public:
  Progress(const Workload& workload, Instant start)
      : workload_(workload), start_(start), shown_at_(start) {}

  void update(Instant time, const Status& status);

 private:
  const Workload& workload_;
  const Instant start_;
  Instant shown_at_;
  BothWays<Counts> shown_;
  bool has_shown_error_ = false;
};

}  // namespace ramjet::bench
