#pragma once

#include <sys/types.h>

#include <optional>

#include "bench/report.h"
#include "bench/workload.h"
#include "runtime/endpoint.h"
#include "runtime/task.h"

namespace ramjet::bench {

struct Target {
  Endpoint broker{"127.0.0.1", 10911};
  /// The broker's process, if it is on this machine, to measure its CPU time.
  std::optional<pid_t> process;
};

/// Runs a checked workload on all cores, and shows progress on standard error. The measurement
/// lasts from the end of the warm-up until every send is answered and every acknowledged message
/// is read, or until an interrupt. Fails if the broker goes away, falls silent or refuses all.
Task<Result<Report>> run_load(Target target, Workload workload);

}  // namespace ramjet::bench
