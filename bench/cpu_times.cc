#include "bench/cpu_times.h"

#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace ramjet::bench {

Result<Duration> cpu_time_of(pid_t process) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    return fail(std::errc::no_such_process, "there is no process {} to measure", process);
  }
  return used.tv_sec * 1s + used.tv_nsec * 1ns;
}

std::map<std::string, Duration> thread_times_of(pid_t process) {
  // See proc_pid_stat(5).
  constexpr int fields_between_name_and_times = 11;
  const Duration tick = Duration(1s) / sysconf(_SC_CLK_TCK);

  std::map<std::string, Duration> times;
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", process), gone), end;
       !gone && thread != end; thread.increment(gone)) {
    std::string line;
    if (!std::getline(std::ifstream(thread->path() / "stat"), line)) continue;
    const std::size_t name_start = line.find('(') + 1;
    const std::size_t name_end = line.rfind(')');
    std::istringstream fields(line.substr(name_end + 1));
    std::string skipped;
    for (int field = 0; field < fields_between_name_and_times; ++field) fields >> skipped;
    std::int64_t user_ticks = 0;
    std::int64_t system_ticks = 0;
    fields >> user_ticks >> system_ticks;
    times[line.substr(name_start, name_end - name_start)] += (user_ticks + system_ticks) * tick;
  }
  return times;
}

}  // namespace ramjet::bench
