#pragma once

#include <string>
#include <vector>

#include "bench/workload.h"
#include "runtime/endpoint.h"

namespace ramjet::bench {

/// `ramjet bench load` in a process of its own, here or on another machine.
struct Generator {
  struct Outcome {
    std::string report;
    /// Those that were received, if the workload reads.
    std::uint64_t messages = 0;
    double per_second = 0;
    std::uint64_t errors = 0;
    double p99_microseconds = 0;
    double cpu_microseconds = 0;
    double utilisation = 0;
  };

  /// It blocks. Of the workload it passes on only what `ramjet bench scaling` can set.
  Result<Outcome> run(const Endpoint& broker, const Workload& workload, Duration duration) const;

  /// For the shell: it runs `ramjet` elsewhere. Empty for this program.
  std::string command;
  unsigned cores = 1;
  std::vector<unsigned> cpus;
};

}  // namespace ramjet::bench
