#pragma once

#include <vector>

#include "runtime/result.h"

namespace ramjet {

/// The CPUs in the calling thread's affinity mask.
std::vector<unsigned> allowed_cpus();

/// The number of allowed CPUs, or the control group's CPU quota rounded up, whichever is lower.
unsigned usable_cpu_count();

Result<void> pin_this_thread(unsigned cpu);

}  // namespace ramjet
