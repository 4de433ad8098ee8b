#include "bench/scaling/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "runtime/cpus.h"

namespace ramjet::bench {

std::vector<Siblings> physical_cores() {
  std::map<unsigned, Siblings> by_first_sibling;
  for (const unsigned cpu : allowed_cpus()) {
    unsigned first = cpu;
    std::ifstream(
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >>
        first;
    by_first_sibling[first].push_back(cpu);
  }
  std::vector<Siblings> cores;
  for (auto& [first, siblings] : by_first_sibling) cores.push_back(std::move(siblings));
  return cores;
}

Placement place(std::vector<Siblings> cores, unsigned generator_cpus) {
  Placement placement;
  for (; !cores.empty(); cores.pop_back()) {
    auto& side =
        placement.generator.size() < generator_cpus ? placement.generator : placement.broker;
    side.insert(side.end(), cores.back().begin(), cores.back().end());
  }
  std::ranges::sort(placement.broker);
  std::ranges::sort(placement.generator);
  return placement;
}

}  // namespace ramjet::bench
