#pragma once

#include <cstdint>
#include <vector>

#include "runtime/clock.h"
#include "runtime/task.h"

// What this process has taken of the machine.

namespace ramjet {

/// By core, since the start. It is the CPU time, less the spinning before sleeps.
Task<std::vector<Duration>> core_busy_times();

Duration process_cpu_time();

/// It reads a file, so do not call it on a core.
std::int64_t resident_bytes();

}  // namespace ramjet
