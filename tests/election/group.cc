#include "tests/election/group.h"

#include <utility>

namespace ramjet::election {

void Group::produce(Duration longest_pause) {
  longest_pause_ = longest_pause;
  if (!std::exchange(is_producing_, true)) send();
}

void Group::send() {
  is_producing_ = longest_pause_ != Duration{};
  if (!is_producing_) return;
  for (Node& node : nodes) node.send();
  timeline.after(timeline.random.up_to(longest_pause_), [this] { send(); });
}

void Group::run_for(Duration time) {
  const Instant deadline = timeline.now() + time;
  while (!ledger.broken_promise && timeline.step(deadline)) {
    for (Node& node : nodes) node.audit();
  }
}

bool Group::run_until(const std::function<bool()>& condition, Duration limit) {
  const Instant deadline = timeline.now() + limit;
  while (!condition()) {
    if (ledger.broken_promise || timeline.now() >= deadline) return false;
    run_for(10ms);
  }
  return true;
}

Node* Group::master() {
  for (Node& node : nodes) {
    if (!node.is_leading() || !etcd.value.record) continue;
    if (node.dossier->history.last() == etcd.value.record->epoch) return &node;
  }
  return nullptr;
}

bool Group::is_whole() {
  if (master() == nullptr) return false;
  const Record& record = *etcd.value.record;
  for (const Node& node : nodes) {
    if (node.member() == nullptr) continue;
    const bool is_in_sync = record.seats(node.seat()) && !node.dossier->is_in_doubt &&
                            node.dossier->history.last() == record.epoch;
    if (!is_in_sync || !node.member()->status().is_healthy) return false;
  }
  return true;
}

}  // namespace ramjet::election
