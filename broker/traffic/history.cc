#include "broker/traffic/history.h"

#include <algorithm>
#include <cmath>

namespace ramjet::broker {

void History::note(Instant from, Instant to, const Flow& total) {
  if (total.messages == total_.messages) return;
  // A group of the same name has taken the place of a deleted one.
  if (total.messages < total_.messages) *this = {};
  steps_.push_back({from, to, total - std::exchange(total_, total)});

  constexpr Duration longest_memory = 49h;
  // A step may span an eighth of its age.
  constexpr int precision = 8;
  std::size_t kept = 0;
  for (const Step& step : steps_) {
    if (to - step.to > longest_memory) continue;
    if (kept > 0 && (step.to - steps_[kept - 1].from) * precision <= to - step.to) {
      steps_[kept - 1].to = step.to;
      steps_[kept - 1].growth += step.growth;
    } else {
      steps_[kept++] = step;
    }
  }
  steps_.resize(kept);
}

Flow History::since(Instant start) const {
  Flow sum;
  for (const auto& [from, to, growth] : steps_) {
    if (to <= start) continue;
    const double share = from >= start ? 1 : 1.0 * (to - start) / (to - from);
    const auto part_of = [share](std::int64_t whole) {
      return std::llround(share * static_cast<double>(whole));
    };
    sum += {part_of(growth.messages), part_of(growth.bytes), part_of(growth.requests)};
  }
  return sum;
}

}  // namespace ramjet::broker
