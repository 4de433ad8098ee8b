#include "tests/election/group.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <utility>

#include "tests/support/text.h"

// One fault at a time, in simulated time and with the default settings.

namespace ramjet::election {
namespace {

using test::contains;

const Rules sound_rules;

/// A whole group under load, whose master is member 1.
struct Running : Group {
  explicit Running(int members = 3, std::uint64_t seed = 1, const Rules& its_rules = sound_rules)
      : Group(seed, its_rules) {
    for (int id = 1; id <= members; ++id) add(id).revive();
    settle();
    produce(20ms);
    run_for(timeline.random.up_to(1s) + 100ms);
  }
  ~Running() { CHECK(ledger.broken_promise.value_or("") == ""); }

  Node& member(MemberId id) { return nodes.at(id - 1); }
  const Record& record() const { return *etcd.value.record; }
  std::string trouble_of(MemberId id) { return member(id).member()->status().trouble; }

  void settle() {
    REQUIRE(run_until([this] { return is_whole(); }, 10s));
  }

  bool acknowledges_within(Duration limit) {
    const std::uint64_t before = acknowledged_sends;
    return run_until([&] { return acknowledged_sends > before; }, limit);
  }

  bool successor_acknowledges_within(Duration limit) {
    const Instant deadline = timeline.now() + limit;
    const std::int64_t epoch = record().epoch.number;
    return run_until([&] { return newest_leader > epoch; }, limit) &&
           acknowledges_within(deadline - timeline.now());
  }
};

TEST_CASE("a successor acknowledges within 2.5 s of the master's end, and no sooner than 1.7 s") {
  for (std::uint64_t seed = 1; seed <= 9; ++seed) {
    CAPTURE(seed);
    Running group(3, seed);
    (group.member(1).*std::array{&Node::kill, &Node::pause, &Node::cut_power}[seed % 3])();
    CHECK_FALSE(group.successor_acknowledges_within(1700ms));
    CHECK(group.successor_acknowledges_within(800ms));
  }
}

TEST_CASE("a handover takes under 0.2 s, and fails no send that was stored") {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    CAPTURE(seed);
    Running group(3, seed);
    seed % 2 == 0 ? group.member(1).terminate() : group.member(3).promote(false);
    CHECK(group.successor_acknowledges_within(200ms));
    if (seed % 2 == 1) CHECK(group.record().master().id == 3);
    group.produce({});
    group.run_for(1s);
    CHECK(group.ledger.end() / entry_bytes == group.acknowledged_sends);
  }
}

TEST_CASE("a master that stops along with its successor picks another, or waits for none") {
  for (const MemberId other : {2, 3}) {
    Running group;
    group.produce({});
    group.run_for(100ms);
    for (const MemberId id : {MemberId{1}, other}) group.member(id).terminate();
    group.run_for(300ms);
    CHECK(group.member(1).member() == nullptr);
    CHECK(group.record().master().id == 5 - other);
  }

  Running group;
  group.produce({});
  group.run_for(100ms);
  for (Node& node : group.nodes) node.terminate();
  group.run_for(100ms);
  for (const Node& node : group.nodes) CHECK(node.member() == nullptr);
}

TEST_CASE("a master goes on if its successor cannot reach etcd") {
  Running group;
  group.member(2).promote(false);
  group.run_for(15ms);
  group.etcd.is_cut_off.fill(true);
  group.run_for(3s);
  CHECK(group.acknowledges_within(100ms));
  CHECK(group.member(1).is_undisputed());
}

TEST_CASE("a replica that is paused for 500 ms fails no send, and stays in the set") {
  Running group(2);
  const std::int64_t revision = group.etcd.value.revision;
  const std::uint64_t failed = group.failed_sends;
  group.member(2).pause();
  group.run_for(500ms);
  group.member(2).revive();
  CHECK(group.acknowledges_within(100ms));
  CHECK(group.failed_sends == failed);
  CHECK(group.etcd.value.revision == revision);
}

TEST_CASE("a silent replica is removed with no failed send, and comes back by itself") {
  Running group;
  const std::uint64_t failed = group.failed_sends;
  group.member(2).pause();
  group.run_for(1300ms);
  CHECK(group.record().ids() == "1, 3");
  CHECK(group.acknowledges_within(100ms));
  group.run_for(5s);
  group.member(2).revive();
  group.settle();
  CHECK(group.record().epoch.number == 1);
  CHECK(group.failed_sends == failed);
}

TEST_CASE("the last replica is not removed: sends fail, and the master says why") {
  Running group(2);
  group.member(2).kill();
  group.run_for(2300ms);
  const std::uint64_t failed = group.failed_sends;
  CHECK_FALSE(group.acknowledges_within(1s));
  CHECK(group.failed_sends > failed);
  CHECK(contains(group.trouble_of(1), "member 2 does not keep up"));
  CHECK_FALSE(group.member(1).is_undisputed());

  group.member(2).revive();
  CHECK(group.acknowledges_within(500ms));
}

TEST_CASE("a replica whose own disk stalls does not depose its master") {
  Running group(2);
  group.member(2).stall_disk(8s);
  group.run_for(9s);
  CHECK(group.acknowledges_within(100ms));
  CHECK(group.record().epoch.number == 1);
}

TEST_CASE("a master that was paused removes nobody") {
  Running group;
  const std::int64_t revision = group.etcd.value.revision;
  group.member(1).pause();
  group.run_for(1500ms);
  group.member(1).revive();
  group.run_for(3s);
  CHECK(group.etcd.value.revision == revision);
}

TEST_CASE("a group that was all paused goes on as it was") {
  Running group;
  const std::int64_t revision = group.etcd.value.revision;
  for (Node& node : group.nodes) node.pause();
  group.run_for(60s);
  CHECK_FALSE(group.member(1).is_undisputed());
  for (Node& node : group.nodes) node.revive();
  group.run_for(3s);
  CHECK(group.etcd.value.revision == revision);
  CHECK(group.member(1).is_undisputed());
}

TEST_CASE("an idle group sends one beat a tick to each replica, and seldom calls etcd") {
  Running group;
  group.produce({});
  group.run_for(1s);
  group.network.packets = group.etcd.calls = 0;
  group.run_for(10s);
  CHECK(group.network.packets <= 2 * 2 * 50);
  CHECK(group.etcd.calls <= 3 * 2);
}

TEST_CASE("without etcd the master goes on, even past a replica's restart") {
  Running group;
  group.etcd.is_cut_off.fill(true);
  group.run_for(10s);
  group.member(2).kill();
  group.run_for(100ms);
  group.member(2).revive();
  group.run_for(100ms);
  CHECK(group.acknowledges_within(100ms));
}

TEST_CASE("a distant replica rejoins under a load that never lets it catch up") {
  Running group;
  group.member(3).kill();
  group.run_for(1s);
  group.produce(2ms);
  group.network.extra_delay[2] = 20ms;
  group.member(3).revive();
  group.run_for(3s);
  CHECK(group.record().ids() == "1, 2, 3");
}

TEST_CASE("a second process with a member's id is refused, and told why") {
  Running group;
  const Record before = group.record();
  for (const MemberId id : {1, 2}) {
    Node& twin = group.add(id);
    twin.revive();
    group.run_for(5s);
    CHECK(contains(twin.member()->status().trouble, "give each its own broker.id"));
  }
  CHECK(group.record() == before);
}

TEST_CASE("after a power cut of all, the operator chooses, unless nothing was unsynced") {
  Running group;
  SUBCASE("unsynced") {
    for (Node& node : group.nodes) node.cut_power();
    for (Node& node : group.nodes) node.revive();
    CHECK_FALSE(group.acknowledges_within(10s));
    CHECK(contains(group.trouble_of(2), "ramjet cluster promote"));

    Node& longest =
        *std::ranges::max_element(group.nodes, {}, [](const Node& node) { return node.store.end; });
    longest.promote(false);
    group.run_for(1s);
    CHECK(contains(longest.promotion_refusal, "would be lost"));
    group.ledger.accept_loss_from(std::min(group.ledger.end(), longest.store.end));
    longest.promote(true);
  }
  SUBCASE("after a clean stop") {
    for (Node& node : group.nodes) node.terminate();
    group.run_for(3s);
    for (Node& node : group.nodes) node.cut_power();
    for (Node& node : group.nodes) node.revive();
  }
  CHECK(group.acknowledges_within(3s));
  group.settle();
}

TEST_CASE("a record that etcd has lost is written again only at the operator's word") {
  Running group;
  const Record before = group.record();
  group.etcd.value = {};
  group.run_for(10s);
  CHECK(group.acknowledges_within(100ms));
  CHECK(contains(group.trouble_of(1), "etcd has lost"));
  REQUIRE_FALSE(group.etcd.value.record);

  group.member(1).promote(false);
  group.run_for(1s);
  CHECK(group.etcd.value.record == before);
  CHECK(group.trouble_of(1) == "");
}

TEST_CASE("members neither follow nor stand on a record that is older than their stores") {
  Running group;
  const Reading old = group.etcd.value;
  group.member(2).promote(false);
  group.run_for(1s);
  group.settle();
  for (Node& node : group.nodes) node.kill();
  group.etcd.value = old;
  for (Node& node : group.nodes) node.revive();
  group.run_for(10s);
  CHECK(group.etcd.value.revision == old.revision);
  CHECK(contains(group.trouble_of(1), "missing or older"));

  group.member(2).promote(true);
  CHECK(group.acknowledges_within(2s));
  CHECK(group.record().epoch.number == 3);
}

TEST_CASE("replicas that are led to a deposed master refuse it, and lose records if they do not") {
  const struct : Rules {
    bool may_follow(Epoch, const History&) const override { return true; }
  } follow_any_epoch;

  for (const Rules* rules : std::array<const Rules*, 2>{&sound_rules, &follow_any_epoch}) {
    Running group(3, 1, *rules);
    const Reading old = group.etcd.value;
    group.member(1).pause();
    REQUIRE(group.successor_acknowledges_within(3s));
    group.run_for(200ms);
    for (const MemberId id : {2, 3}) {
      group.member(id).kill();
      group.member(id).store.checkpoint = 0;
    }
    // No linearizable read leads there. This record does, and gives member 1 no other right.
    group.etcd.value = old;
    group.etcd.value.record->in_sync.front().store = 0;
    group.etcd.is_cut_off[0] = true;
    group.newest_leader = 1;
    for (Node& node : group.nodes) node.revive();
    group.run_for(1s);
    const auto broken = std::exchange(group.ledger.broken_promise, std::nullopt);
    CHECK(broken.value_or("").starts_with("lost") == (rules == &follow_any_epoch));
    CHECK(broken.has_value() == (rules == &follow_any_epoch));
  }
}

TEST_CASE("a replica stays out rather than cut what it has confirmed") {
  Running group;
  group.member(3).kill();
  const LogOffset kept = group.member(3).store.written_end();
  group.run_for(5s);
  for (const MemberId id : {1, 2}) {
    group.member(id).store.sync();
    group.member(id).kill();
  }
  const std::string log = group.member(2).store.bytes;
  group.ledger.accept_loss_from(std::min(kept, group.ledger.end()));
  group.member(3).revive();
  group.member(3).promote(true);
  group.run_for(3s);
  group.member(2).revive();
  group.run_for(5s);
  CHECK(contains(group.trouble_of(2), "records that the master lacks"));
  CHECK(group.member(2).store.bytes == log);
  CHECK(group.record().ids() == "3");
}

/// Plays member 2 by hand.
struct Impostor final : Network::Port {
  bool is_attentive() const override { return true; }
  bool is_listening() const override { return false; }
  void receive(LinkId, const Message&) override {}
  void lose(LinkId) override { is_hung_up_on = true; }

  bool is_hung_up_on = false;
};

TEST_CASE("an acknowledgement counts only for what was sent, and in its turn") {
  Running group(2);
  const Hello hello{"group", group.member(2).seat(), ModelLog::segment_bytes, 2s};
  group.member(2).kill();
  group.run_for(100ms);
  group.produce({});
  const LogOffset confirmed = group.ledger.end();
  group.run_for(100ms);
  const LogOffset end = group.member(1).store.end;
  REQUIRE(end > confirmed);

  Impostor impostor;
  group.network.plug_in(5, impostor);
  const std::vector<std::vector<Message>> talks{
      {Ack{.log_end = end}},
      {hello, Ack{.log_end = end}},
      {hello, Fetch{end + entry_bytes}, Ack{.log_end = end}},
      {hello, Fetch{confirmed}, Ack{.log_end = end + entry_bytes}},
      {hello, Fetch{confirmed}, Fetch{end}, Ack{.log_end = end}},
      {hello, Fetch{end}, Ack{.log_end = end, .beat = group.timeline.now() + 1h}},
  };
  for (const auto& talk : talks) {
    impostor.is_hung_up_on = false;
    const LinkId link = group.network.dial(5, 0);
    for (const Message& message : talk) group.network.send(link, message);
    group.run_for(50ms);
    CHECK(impostor.is_hung_up_on);
    CHECK(group.ledger.end() == confirmed);
  }

  for (LogOffset offset = confirmed; offset < end; offset += entry_bytes) {
    group.ledger.note_copy(group.member(1).store.at(offset), 5);
  }
  const LinkId link = group.network.dial(5, 0);
  for (const Message& message : std::vector<Message>{hello, Fetch{end}, Ack{.log_end = end}}) {
    group.network.send(link, message);
  }
  group.run_for(50ms);
  CHECK(group.ledger.end() == end);
}

}  // namespace
}  // namespace ramjet::election
