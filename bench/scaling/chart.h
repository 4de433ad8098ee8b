#pragma once

#include <span>
#include <string>

#include "bench/scaling/step.h"
#include "bench/workload.h"

namespace ramjet::bench {

/// An SVG document: throughput, CPU per message and the share of time in the log's writes against
/// cores, side by side, with a line for each trial. There must be some steps.
std::string scaling_chart(std::span<const Step> steps, const Workload& workload);

}  // namespace ramjet::bench
