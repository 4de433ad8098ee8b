#include "bench/scaling/step.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/assert.h"

namespace ramjet::bench {

const Stage& Step::stage(std::string_view key) const {
  const auto found = std::ranges::find(stages, key, &Stage::key);
  RAMJET_ASSERT(found != stages.end());
  return *found;
}

std::string Step::bottleneck() const {
  constexpr double saturation = 0.85;
  std::vector<Stage> by_load = stages;
  std::ranges::sort(by_load, std::greater(), &Stage::utilisation);
  for (const bool waits : {false, true}) {
    std::vector<std::string_view> saturated;
    for (const Stage& each : by_load) {
      if (each.is_a_wait == waits && each.utilisation >= saturation)
        saturated.push_back(each.title);
    }
    if (!saturated.empty()) return fmt::to_string(fmt::join(saturated, ", "));
  }
  return fmt::format("--window; next, {}", by_load.front().title);
}

}  // namespace ramjet::bench
