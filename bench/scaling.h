#pragma once

#include <string>
#include <vector>

#include "bench/report.h"
#include "bench/workload.h"

namespace ramjet::bench {

struct ScalingOptions {
  /// The broker runs on 1, 2 and so on up to this many cores.
  unsigned max_cores = 1;
  unsigned generator_cores = 1;
  /// Where the scratch stores go.
  std::string directory = ".";
  /// For the broker, each as "key=value".
  std::vector<std::string> settings;
};

/// Runs a checked workload that sends against a fresh broker for each number of cores. It blocks,
/// and creates runtimes of its own.
Result<std::vector<ScalingStep>> run_scaling(const ScalingOptions& options,
                                             const Workload& workload);

}  // namespace ramjet::bench
