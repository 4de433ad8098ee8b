#pragma once

#include <span>
#include <string>

#include "bench/report.h"
#include "bench/workload.h"

namespace ramjet::bench {

/// An SVG document: throughput, CPU per message and writer utilisation against cores, side by side.
/// The steps, of which there must be some, count cores from 1.
std::string scaling_chart(std::span<const ScalingStep> steps, const Workload& workload);

}  // namespace ramjet::bench
