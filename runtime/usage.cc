#include "runtime/usage.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>

#include "runtime/cross_core.h"
#include "runtime/reactor.h"

namespace ramjet {
namespace {

Duration cpu_time(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1s + time.tv_nsec * 1ns;
}

struct BusyClock {
  Duration read() const {
    // A look that was interrupted counts a little too much, and a counter must not fall.
    thread_local Duration latest{};
    return latest =
               std::max(latest, cpu_time(CLOCK_THREAD_CPUTIME_ID) - Reactor::current().spin_time());
  }
};

}  // namespace

Task<std::vector<Duration>> core_busy_times() {
  const BusyClock clock;
  std::vector<Duration> times(core_count());
  for (CoreId core = 0; core < core_count(); ++core) {
    times[core] = co_await call_on(core, clock, &BusyClock::read);
  }
  co_return times;
}

Duration process_cpu_time() { return cpu_time(CLOCK_PROCESS_CPUTIME_ID); }

std::int64_t resident_bytes() {
  std::int64_t all_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace ramjet
