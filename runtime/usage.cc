#include "runtime/usage.h"

#include <unistd.h>

#include <ctime>
#include <fstream>

#include "runtime/cross_core.h"

namespace ramjet {
namespace {

struct CpuClock {
  Duration read() const {
    timespec time{};
    clock_gettime(id, &time);
    return time.tv_sec * 1s + time.tv_nsec * 1ns;
  }

  clockid_t id;
};

}  // namespace

Task<std::vector<Duration>> core_busy_times() {
  const CpuClock clock{CLOCK_THREAD_CPUTIME_ID};
  std::vector<Duration> times(core_count());
  for (CoreId core = 0; core < core_count(); ++core) {
    times[core] = co_await call_on(core, clock, &CpuClock::read);
  }
  co_return times;
}

Duration process_cpu_time() { return CpuClock{CLOCK_PROCESS_CPUTIME_ID}.read(); }

std::int64_t resident_bytes() {
  std::int64_t all_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace ramjet
