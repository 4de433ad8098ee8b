#include "broker/survey/rates.h"

#include <algorithm>

#include "runtime/pacer.h"

namespace ramjet::broker {

Task<void> Rates::stop() {
  stopping_.request();
  co_await running_.drain();
}

Task<Traffic> Rates::traffic() {
  Traffic sum;
  for (CoreId core = 0; core < core_count(); ++core) {
    co_await meters_.call(core, &Meter::add_to, &sum);
  }
  co_return sum;
}

Task<void> Rates::refresh() {
  const Semaphore::Permit alone = co_await looking_.acquire();
  if (looked_ != started_ && now() < looked_ + 1s) co_return;
  const Traffic sum = co_await traffic();
  const Instant from = std::exchange(looked_, now());
  in_.note(from, looked_, sum.in);
  out_.note(from, looked_, sum.out);
  empty_pulls_.note(from, looked_, {.messages = sum.empty_pulls});
  releases_.note(from, looked_, {.messages = timetable_.released()});

  Pacer pacer;
  for (const auto& [topic, intake] : sum.intakes) {
    intakes_[topic].note(from, looked_, intake.flow());
    if (pacer.is_due()) co_await next_turn();
  }
  for (const auto& [topic, groups] : sum.outflows) {
    auto& histories = outflows_[topic];
    // Summed by growth, so that a group's deletion does not take from the topic's total.
    Flow growth;
    for (const auto& [group, outflow] : groups) {
      auto& [pulled, sent_back] = histories[group];
      const Flow before = pulled.total();
      pulled.note(from, looked_, outflow.pulled);
      sent_back.note(from, looked_, {.messages = outflow.retries + outflow.dead_letters});
      if (pulled.total().messages > before.messages) growth += pulled.total() - before;
    }
    History& of_all = histories[""].pulled;
    Flow total = of_all.total();
    total += growth;
    of_all.note(from, looked_, total);
    std::erase_if(histories, [&](const auto& one) {
      return !one.first.empty() && !groups.contains(one.first);
    });
    if (pacer.is_due(groups.size())) co_await next_turn();
  }
  absl::erase_if(intakes_, [&](const auto& one) { return !sum.intakes.contains(one.first); });
  absl::erase_if(outflows_, [&](const auto& one) { return !sum.outflows.contains(one.first); });
}

const History* Rates::into(std::string_view topic) {
  const Topic* known = catalog_.view().find_topic(topic);
  return known != nullptr && intakes_.contains(known->id) ? &intakes_.at(known->id) : nullptr;
}

const History* Rates::out_of(std::string_view topic, std::string_view group) {
  const Reading* reading = reading_of(topic, group);
  return reading != nullptr ? &reading->pulled : nullptr;
}

const History* Rates::back_from(std::string_view topic, std::string_view group) {
  const Reading* reading = reading_of(topic, group);
  return reading != nullptr ? &reading->sent_back : nullptr;
}

const Rates::Reading* Rates::reading_of(std::string_view topic, std::string_view group) {
  const Topic* known = catalog_.view().find_topic(topic);
  if (known == nullptr || !outflows_.contains(known->id)) return nullptr;
  const auto& groups = outflows_.at(known->id);
  const auto found = groups.find(group);
  return found != groups.end() ? &found->second : nullptr;
}

double Rates::per_second(const History* history, Duration window) const {
  if (history == nullptr) return 0;
  return static_cast<double>(within(*history, window).messages) / (covered(window) / 1.0s);
}

Flow Rates::within(const History& history, Duration window) const {
  return history.since(looked_ - window);
}

Duration Rates::covered(Duration window) const {
  return std::clamp<Duration>(looked_ - started_, 1s, window);
}

Task<void> Rates::keep_looking() {
  while (co_await stopping_.sleep_for(10s)) co_await refresh();
}

}  // namespace ramjet::broker
