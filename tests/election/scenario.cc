#include "tests/election/scenario.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "tests/election/group.h"

namespace ramjet::election {
namespace {

enum class Fault : std::uint8_t {
  kill,
  kill_all,
  terminate,
  pause,
  cut_power,
  wipe,
  stall_disk,
  isolate,
  cut_one_way,
  reset_link,
  cut_off_etcd,
  stop_etcd,
  promote,
  expire,
  count,
};

class Scenario {
 public:
  Scenario(std::uint64_t seed, const Rules& rules, bool prints_trace)
      : group_(seed, rules, prints_trace) {}

  Verdict play() {
    make_up_group();
    make_up_weather();
    for (Node& node : group_.nodes) node.revive();
    if (!random_.one_in(4)) group_.run_for(1s);
    for (int count = random_.between(4, 40); count > 0; --count) {
      strike(random_.element_of(faults_));
      group_.run_for(random_.up_to(random_.one_of({20ms, 500ms, 3000ms, 3000ms})));
    }
    calm_down();
    recover();
    audit();

    const auto& record = group_.etcd.value.record;
    return {ledger_.broken_promise, group_.timeline.fingerprint(),
            record ? record->epoch.number : 0, group_.acknowledged_sends, needed_operator_};
  }

 private:
  void make_up_group() {
    members_ = random_.one_of({2, 2, 3, 3, 3, 3, 4, 5});
    group_.min_in_sync = std::min(random_.one_of({1, 2, 2, 2, 2, 2, 3}), members_);
    group_.syncs_each_write = random_.one_in(3);
    for (int id = 1; id <= members_; ++id) group_.add(id);
    if (random_.one_in(4)) convert();
    if (random_.one_in(8)) group_.add(random_.between(1, members_));
    trace(fmt::format("{} members, {} machines, min_in_sync {}, {} flush", members_,
                      group_.nodes.size(), group_.min_in_sync,
                      group_.syncs_each_write ? "sync" : "async"));
  }

  /// Member 1 was a master. The others have less of its log, or more, or have diverged.
  void convert() {
    std::vector<Entry> masters;
    for (std::uint32_t offset = 0; offset < 20; ++offset) {
      masters.push_back({ledger_.new_message(), offset});
    }
    for (Node& node : group_.nodes) {
      const auto length = node.id == 1 ? 18U : random_.between(0U, 20U);
      const auto shared = node.id != 1 && random_.one_in(3) ? random_.between(0U, length) : length;
      for (std::uint32_t offset = 0; offset < length; ++offset) {
        node.store.append(offset < shared ? masters[offset] : Entry{ledger_.new_message(), offset});
      }
      node.store.confirmed_end = entry_bytes * random_.between(0U, length);
      node.store.sync();
    }
    group_.legacy_messages = ledger_.new_message();
  }

  /// Each seed has only some kinds of fault, so that rare pairs of them meet.
  void make_up_weather() {
    while (faults_.empty()) {
      for (int index = 0; index < static_cast<int>(Fault::count); ++index) {
        const auto fault = static_cast<Fault>(index);
        if (random_.one_in(fault == Fault::wipe ? 4 : 2)) faults_.push_back(fault);
      }
    }
    group_.network.longest_delay = random_.one_of({1ms, 1ms, 20ms, 150ms});
    group_.longest_disk_delay = random_.one_of({1ms, 1ms, 20ms, 150ms});
    group_.etcd.longest_delay = random_.one_of({5ms, 5ms, 50ms, 700ms});
    group_.etcd.lost_answer_percent = random_.one_of({0, 10, 40});
    group_.etcd.late_swap_percent = random_.one_of({0, 10, 40});
    group_.crash_odds = random_.one_of({0, 0, 20, 6});
    group_.produce(random_.one_of({60ms, 200ms, 1000ms}));
  }

  void strike(Fault fault) {
    int machine = any_machine();
    if (random_.one_in(2)) {
      for (int other = 0; other < std::ssize(group_.nodes); ++other) {
        if (group_.nodes[other].is_leading()) machine = other;
      }
    }
    Node& node = group_.nodes[machine];
    const auto mend_later = [&](Timeline::Action mend) {
      const Duration delay = random_.up_to(random_.one_of({100ms, 1500ms, 4000ms, 9000ms}));
      group_.timeline.after(delay, [this, mend = std::move(mend)] {
        if (!is_calm_) mend();
      });
    };
    const auto befall = [&](Node& victim, void (Node::*misfortune)()) {
      (victim.*misfortune)();
      mend_later([&victim] { victim.revive(); });
    };

    switch (fault) {
      case Fault::kill:
        return befall(node, &Node::kill);
      case Fault::kill_all:
        for (Node& each : group_.nodes) befall(each, &Node::kill);
        return;
      case Fault::terminate:
        return befall(node, &Node::terminate);
      case Fault::pause:
        return befall(node, &Node::pause);
      case Fault::cut_power:
        return befall(node, &Node::cut_power);
      case Fault::wipe:
        return befall(node, &Node::wipe);
      case Fault::stall_disk:
        return node.stall_disk(random_.up_to(4s));
      case Fault::isolate:
        for (int other = 0; other < std::ssize(group_.nodes); ++other) {
          cut(machine, other);
          cut(other, machine);
        }
        if (random_.one_in(2)) cut_off_etcd(machine);
        return mend_later([this] { heal(); });
      case Fault::cut_one_way:
        random_.one_in(2) ? cut(machine, any_machine()) : cut(any_machine(), machine);
        return mend_later([this] { heal(); });
      case Fault::reset_link:
        trace("a link is reset");
        return group_.network.reset_one();
      case Fault::cut_off_etcd:
        cut_off_etcd(machine);
        return mend_later([this] { heal(); });
      case Fault::stop_etcd:
        trace("etcd is down");
        group_.etcd.is_cut_off.fill(true);
        return mend_later([this] { heal(); });
      case Fault::promote:
        return group_.nodes[any_machine()].promote(false);
      case Fault::expire:
        has_expired_ = true;
        return node.expire_some();
      case Fault::count:
        return;
    }
  }

  int any_machine() { return random_.between(0, static_cast<int>(group_.nodes.size()) - 1); }

  void cut(int from, int to) {
    if (from == to) return;
    trace(fmt::format("{:c} cannot reach {:c}", 'A' + from, 'A' + to));
    group_.network.cut(from, to);
  }

  void cut_off_etcd(int machine) {
    group_.timeline.trace(machine, "cannot reach etcd");
    group_.etcd.is_cut_off.at(machine) = true;
  }

  void heal() {
    trace("the network heals");
    group_.network.heal();
    group_.etcd.is_cut_off = {};
  }

  void calm_down() {
    trace("the faults end");
    is_calm_ = true;
    heal();
    group_.network.longest_delay = group_.longest_disk_delay = group_.etcd.longest_delay = 1ms;
    group_.etcd.lost_answer_percent = group_.etcd.late_swap_percent = 0;
    group_.crash_odds = 0;
    group_.produce(200ms);
    if (std::ssize(group_.nodes) > members_) group_.nodes.back().wipe();
  }

  /// The operator starts what has stopped, and otherwise does only what a broker asks for.
  void recover() {
    for (int second = 0; second < 30 && !ledger_.broken_promise; ++second) {
      for (int index = 0; index < members_; ++index) {
        Node& node = group_.nodes[index];
        if (node.member() != nullptr) empty_if_out(node);
        node.revive();
      }
      // By then the late swaps have landed.
      if (second >= 5 && !needed_operator_ && !has_heir()) choose_master();
      group_.run_for(1s);
      if (second >= 4 && is_recovered()) return;
    }
    ledger_.fail("stuck: the group has not recovered 30 s after the last fault");
  }

  bool is_recovered() {
    for (int index = 0; index < members_; ++index) {
      if (group_.nodes[index].member() == nullptr) return false;
    }
    return group_.is_whole();
  }

  void empty_if_out(Node& node) {
    const std::string trouble = node.member()->status().trouble;
    if (trouble.find("stays out") == std::string::npos) return;
    trace(trouble);
    const bool has_cause = needed_operator_ || node.dossier->history.entries.empty() ||
                           (has_expired_ && trouble.find("has expired") != std::string::npos);
    if (!has_cause) ledger_.fail("lost: " + trouble);
    node.wipe();
  }

  /// Whether some member must be able to become master by itself.
  bool has_heir() {
    const auto& record = group_.etcd.value.record;
    return !record || std::ranges::any_of(group_.nodes, [&](const Node& node) {
      const bool may_lack = node.has_ever_lost_power && !group_.syncs_each_write;
      return node.member() != nullptr && record->seats(node.seat()) &&
             !(may_lack && node.member()->dossier().is_in_doubt);
    });
  }

  void choose_master() {
    needed_operator_ = true;
    const auto merit = [](const Node& node) {
      const History history = node.dossier.value_or(Dossier{}).history;
      return std::pair(node.member() != nullptr ? history.reached_by(node.store.end).number : -1,
                       node.store.end);
    };
    Node& chosen = *std::ranges::max_element(group_.nodes, {}, merit);
    for (const Node& node : group_.nodes) {
      if (merit(node).first > 0 && kept_by(node) > kept_by(chosen)) {
        ledger_.fail("lost: the member that the operator is told to choose is not the best");
      }
    }
    ledger_.accept_loss_from(kept_by(chosen));
    chosen.promote(true);
  }

  /// How far its log has what was confirmed.
  LogOffset kept_by(const Node& node) const {
    const ModelLog& log = node.store;
    LogOffset kept = std::min(log.start, ledger_.end());
    while (kept < std::min(log.end, ledger_.end()) && log.at(kept) == ledger_.at(kept)) {
      kept += entry_bytes;
    }
    return kept;
  }

  /// A new send is acknowledged, and then every member has all that ever was.
  void audit() {
    const std::uint64_t before = group_.acknowledged_sends;
    if (!group_.run_until([&] { return group_.acknowledged_sends > before; }, 1s)) {
      ledger_.fail("stuck: the master acknowledges nothing");
    }
    for (int index = 0; index < members_ && !ledger_.broken_promise; ++index) {
      const ModelLog& log = group_.nodes[index].store;
      for (LogOffset offset = log.start; offset < ledger_.end(); offset += entry_bytes) {
        if (offset < log.end && log.at(offset) == ledger_.at(offset)) continue;
        return ledger_.fail(
            fmt::format("lost: member {} lacks the record at {}", index + 1, offset));
      }
    }
  }

  void trace(std::string_view event) const { group_.timeline.trace(-1, event); }

  Group group_;
  simulation::Random& random_ = group_.timeline.random;
  Ledger& ledger_ = group_.ledger;
  /// A machine beyond those has the id of one of them.
  int members_ = 0;
  std::vector<Fault> faults_;
  bool has_expired_ = false;
  bool is_calm_ = false;
  bool needed_operator_ = false;
};

}  // namespace

Verdict play(std::uint64_t seed, const Rules& rules, bool prints_trace) {
  return Scenario(seed, rules, prints_trace).play();
}

}  // namespace ramjet::election
