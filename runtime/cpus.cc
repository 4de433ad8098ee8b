#include "runtime/cpus.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <limits>
#include <string>

#include "runtime/control_group.h"

namespace ramjet {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// An unlimited quota reads "max" in cgroup v2 and -1 in v1.
double cpus_in_quota(std::istream& quota_source, std::istream& period_source) {
  double quota = 0;
  double period = 0;
  quota_source >> quota;
  period_source >> period;
  return quota > 0 && period > 0 ? quota / period : unlimited;
}

/// The tightest quota of this process's control groups.
double cpus_in_quotas() {
  double cpus = unlimited;
  for (const std::string& folder : control_group_folders("cpu")) {
    std::ifstream quota(folder + "/cpu.cfs_quota_us");
    std::ifstream period(folder + "/cpu.cfs_period_us");
    std::ifstream both(folder + "/cpu.max");
    cpus = std::min({cpus, cpus_in_quota(quota, period), cpus_in_quota(both, both)});
  }
  return cpus;
}

}  // namespace

std::vector<unsigned> allowed_cpus() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

unsigned usable_cpu_count() {
  const auto allowed = static_cast<double>(allowed_cpus().size());
  const double usable = std::min(allowed, cpus_in_quotas());
  return std::max(1U, static_cast<unsigned>(std::ceil(usable)));
}

cpu_set_t mask_of(std::span<const unsigned> cpus) {
  cpu_set_t mask{};
  for (const unsigned cpu : cpus) CPU_SET(cpu, &mask);
  return mask;
}

Result<void> pin_this_thread(std::span<const unsigned> cpus) {
  const cpu_set_t mask = mask_of(cpus);
  if (sched_setaffinity(0, sizeof mask, &mask) == 0) return {};
  return fail_with_errno(errno, "cannot pin a core to its CPU");
}

}  // namespace ramjet
