#pragma once

#include <sched.h>

#include <span>
#include <vector>

#include "runtime/result.h"

namespace ramjet {

/// The CPUs in the calling thread's affinity mask.
std::vector<unsigned> allowed_cpus();

/// The number of allowed CPUs, or the control group's CPU quota rounded up, whichever is lower.
unsigned usable_cpu_count();

cpu_set_t mask_of(std::span<const unsigned> cpus);

Result<void> pin_this_thread(std::span<const unsigned> cpus);

}  // namespace ramjet
