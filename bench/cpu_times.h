#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "runtime/clock.h"
#include "runtime/result.h"

// User and system time together, of a process on this machine.

namespace ramjet::bench {

/// Of all its threads, those that have ended too.
Result<Duration> cpu_time_of(pid_t process);

/// By the threads' names, in the kernel's ticks.
std::map<std::string, Duration> thread_times_of(pid_t process);

}  // namespace ramjet::bench
