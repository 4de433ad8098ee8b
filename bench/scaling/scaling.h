#pragma once

#include <string>
#include <vector>

#include "bench/scaling/step.h"
#include "bench/workload.h"
#include "runtime/result.h"

namespace ramjet::bench {

struct ScalingOptions {
  /// The broker runs on 1, 2, 3, 4, 6, 8, 12 and so on, up to this many cores.
  unsigned max_cores = 1;
  std::vector<Trial> trials;
  unsigned generator_cores = 1;
  /// See Generator::command. Without one, the generator gets CPUs of this machine.
  std::string generator;
  /// Where the broker listens.
  std::string host = "127.0.0.1";
  /// Where the scratch stores go.
  std::string directory = ".";
  /// For the broker, each as "key=value".
  std::vector<std::string> settings;
};

struct Scaling {
  std::vector<Step> steps;
  /// The first failure. Each ends only its own trial.
  Result<void> outcome;
};

/// How many CPUs are left for the broker.
unsigned broker_cpu_count(const ScalingOptions& options);

/// Runs a checked workload against a fresh broker for each trial and number of cores. It must send,
/// read and have a duration; only fan-out reads. It blocks, and creates runtimes of its own.
Scaling run_scaling(const ScalingOptions& options, const Workload& workload);

}  // namespace ramjet::bench
