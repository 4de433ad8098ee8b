#include "tests/election/etcd.h"

namespace ramjet::election {

void Etcd::call(int machine, std::optional<Reading> swap, Answer answer) {
  ++calls;
  simulation::Random& random = timeline_.random;
  const bool is_late = swap && random.percent(late_swap_percent);
  const bool loses_answer = swap && random.percent(lost_answer_percent);
  if (is_late || loses_answer) {
    timeline_.after(random.up_to(is_late ? 4s : longest_delay), [this, swap] { apply(swap); });
  }
  if (is_late || loses_answer || is_cut_off.at(machine)) {
    const Duration timeout = random.up_to(random.one_in(2) ? 2s : 10ms);
    return timeline_.after(timeout, [answer = std::move(answer)] { answer(std::nullopt); });
  }

  timeline_.after(random.up_to(longest_delay), [this, swap, answer = std::move(answer)] {
    apply(swap);
    timeline_.after(timeline_.random.up_to(longest_delay),
                    [answer, reading = value] { answer(reading); });
  });
}

void Etcd::apply(const std::optional<Reading>& swap) {
  if (swap && swap->revision == value.revision) value = {value.revision + 1, swap->record};
}

}  // namespace ramjet::election
