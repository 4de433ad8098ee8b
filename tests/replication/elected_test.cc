#include <doctest/doctest.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "broker/replication/elected/codec.h"
#include "protocol/bodies/replication.h"
#include "protocol/messages/replication.h"
#include "runtime/units.h"
#include "store/checksum.h"
#include "tests/broker/ledger.h"
#include "tests/broker/popping.h"
#include "tests/replication/etcd_server.h"
#include "tests/replication/status.h"
#include "tests/support/eventually.h"

// tests/election has the protocol's tests. These are of the broker that runs it.

namespace ramjet::test {
namespace {

using namespace protocol;
namespace fs = std::filesystem;

class Member : public Node {
 public:
  Member(std::int64_t its_id, const EtcdServer& etcd)
      : Node(small_segments(), "broker"), id(its_id) {
    settings["replication.etcd"] = etcd.url();
    play("elected", id);
  }

  void play(const std::string& role, std::int64_t broker_id) {
    settings["replication.role"] = role;
    settings["broker.id"] = std::to_string(broker_id);
  }

  ReplicationStatus status() const { return status_if_open(*this); }

  bool complains_of(std::string_view trouble) const {
    return eventually([&] { return contains(status().trouble, trouble); });
  }

  Peer peer() const { return Peer(broker_port); }
  std::string store() const { return directory / "data"; }
  std::string dossier() const { return store() + "/ramjet/election"; }

  /// Makes it look as if the machine had been rebooted since the broker was killed.
  void reboot() const {
    std::string bytes(store::without_checksum(contents_of(dossier())).value());
    const std::string boot = contents_of("/proc/sys/kernel/random/boot_id").substr(0, 36);
    if (const auto place = bytes.find(boot); place != std::string::npos) bytes[place] = 'x';
    std::ofstream(dossier(), std::ios::binary) << store::with_checksum(Buffer(bytes));
  }

  const std::int64_t id;
};

using Members = std::vector<Member*>;

struct Group {
  static void start(const Members& members) {
    for (Member* member : members) member->launch();
    for (Member* member : members) member->wait_until_ready();
  }

  /// Waits until one of them acknowledges, with just those in sync and following it.
  static Member& settle(const Members& members) {
    std::vector<std::int64_t> ids;
    for (const Member* member : members) ids.push_back(member->id);
    std::ranges::sort(ids);
    Member* master = nullptr;
    const bool has_settled = eventually([&] {
      master = nullptr;
      for (Member* member : members) {
        const ReplicationStatus status = member->status();
        if (!status.is_healthy) return false;
        if (status.is_master && status.in_sync == ids) master = member;
      }
      return master != nullptr;
    });
    for (Member* member : members) {
      if (!has_settled) MESSAGE("member ", member->id, ":\n", member->process().errors());
    }
    REQUIRE(has_settled);
    return *master;
  }

  Member& begin(const Members& members) {
    start(members);
    Member& master = settle(members);
    master.peer().create_topic(Ledger::queue_count);
    master.peer().create_group();
    return master;
  }

  Members all_but(const Member& absent) const {
    Members rest = all;
    std::erase(rest, &absent);
    return rest;
  }

  void send(const Member& master, std::size_t sends = 30) {
    const std::size_t before = ledger.promises();
    for (Producer& producer : produce(master, ledger, random, sends, 8))
      producer.take_all_replies();
    REQUIRE(ledger.promises() >= before + sends);
  }

  /// Has the master hold sends that it has not answered.
  std::vector<Producer> load(const Member& master) {
    return produce(master, ledger, random, 60, 8);
  }

  void audit(const Member& master) {
    Peer consumer = master.peer();
    ledger.audit(consumer);
  }

  EtcdServer etcd;
  Member one{1, etcd};
  Member two{2, etcd};
  Member three{3, etcd};
  const Members all{&one, &two, &three};
  Ledger ledger;
  std::mt19937 random{1};
};

TEST_CASE_FIXTURE(Group,
                  "elected: member 1 begins a group, which takes sends once another has joined") {
  two.start();
  CHECK(two.complains_of("start member 1"));
  fs::create_directory(two.dossier() + ".tmp");
  one.start();
  CHECK(two.complains_of("the store fails replication"));
  CHECK(one.complains_of("until 2 brokers are in sync"));
  Peer early = one.peer();
  early.topic = "TBW102";
  CHECK(early.refuses(early.message("too early"), Code::service_not_available));

  fs::remove(two.dossier() + ".tmp");
  REQUIRE(&settle({&one, &two}) == &one);
  one.peer().create_topic(Ledger::queue_count);
  one.peer().create_group();
  send(one);
  Peer replica = two.peer();
  CHECK(replica.refuses(replica.message("astray"), Code::service_not_available, "replica"));
  CHECK(eventually([&] { return two.status().confirmed_end == one.status().log_end; }));
  audit(two);
  CHECK(one.status().epoch == 1);
  one.stop();
  two.stop();
}

TEST_CASE_FIXTURE(Group, "elected: a master that is killed or stopped dead loses nothing") {
  Member* master = &begin(all);
  for (const int signal : {SIGKILL, SIGSTOP}) {
    CAPTURE(signal);
    Member& old = *master;
    const std::int64_t epoch = old.status().epoch;
    std::vector<Producer> producers = load(old);
    signal == SIGKILL ? old.crash() : old.process().signal(signal);

    master = &settle(all_but(old));
    CHECK(master->status().epoch > epoch);
    send(*master);
    signal == SIGKILL ? void(old.start()) : old.process().signal(SIGCONT);
    for (Producer& producer : producers) producer.take_all_replies();
    master = &settle(all);
    audit(*master);
    CHECK(eventually([&] { return old.status().confirmed_end == master->status().log_end; }));
    audit(old);
  }
  for (Member* member : all) member->stop();
}

TEST_CASE_FIXTURE(Group,
                  "elected: a new master delivers all that was leased and not acknowledged") {
  Member& old = begin(all);
  Peer before = old.peer();
  for (const char* body : {"acknowledged", "changed", "young"}) before.send(before.message(body));
  const std::vector<Popped> leased = pop(before, popping(before));
  REQUIRE(leased.size() == 3);
  before.call(leased[0].ack);
  const Popped changed = change(before, leased[1], an_hour_ms);
  CHECK(all_but(old)[0]->peer().refuses(popping(before), Code::service_not_available, "replica"));
  old.crash();

  Peer after = settle(all_but(old)).peer();
  // The young lease is forgotten, unless it was old by then. The changed one is in the log.
  change(after, leased[2], 1);
  Strings bodies;
  const auto await_body = [&](const std::string& body) {
    while (std::ranges::count(bodies, body) == 0) {
      for (const Popped& one : await_pop(after, popping(after))) bodies.push_back(one.body);
    }
  };
  await_body("young");
  CHECK(std::ranges::count(bodies, "changed") == 0);
  change(after, changed, 1);
  await_body("changed");
  for (Member* member : all_but(old)) member->stop();
}

TEST_CASE_FIXTURE(Group, "elected: a master cuts the tail that only it had, when it comes back") {
  Member& old = begin(all);
  send(old);
  const std::int64_t confirmed = old.status().log_end;
  for (Member* replica : all_but(old)) replica->process().signal(SIGSTOP);
  Peer producer = old.peer();
  producer.start(producer.message("never confirmed"));
  REQUIRE(eventually([&] { return old.status().log_end > confirmed; }));
  CHECK(Peer::is_refusal(producer.reply_to(producer.last_opaque()), Code::service_not_available,
                         "too few"));
  for (Member* member : all) member->crash();

  start(all_but(old));
  send(settle(all_but(old)));
  old.start();
  const Member& master = settle(all);
  CHECK(contains(old.process().errors(), "that were never confirmed"));
  CHECK(eventually([&] { return old.status().confirmed_end == master.status().log_end; }));
  audit(old);
}

TEST_CASE_FIXTURE(Group, "elected: a promotion and a SIGTERM hand over, with the last offsets") {
  Member& first = begin(all);
  Member& second = *all_but(first).front();
  send(first, 60);
  first.peer().commit(1);
  std::vector<Producer> producers = load(first);
  const std::int64_t epoch = first.status().epoch;
  CHECK(second.peer().call(PromoteRequest{}).epoch == epoch + 1);
  for (Producer& producer : producers) producer.take_all_replies();
  REQUIRE(&settle(all) == &second);
  CHECK(contains(first.process().errors(), "handing over to member"));
  CHECK(second.peer().committed() == 1);
  CHECK(second.peer().call(PromoteRequest{}).epoch == epoch + 1);

  second.peer().commit(2);
  producers = load(second);
  second.stop();
  for (Producer& producer : producers) producer.take_all_replies();
  CHECK(contains(second.process().errors(), "has taken over"));
  const Member& third = settle(all_but(second));
  CHECK(third.peer().committed() == 2);
  send(third);
  audit(third);
}

TEST_CASE_FIXTURE(Group, "elected: an expired replica stays out, and an empty one joins") {
  for (Member* member : all) {
    member->settings.insert({{"store.max_size", "3MiB"}, {"store.clean_interval", "100ms"}});
  }
  Member& master = begin(all);
  Member& absent = *all_but(master).front();
  absent.stop();
  Peer producer = master.peer();
  producer.send(producer.message("spent", 1));
  std::int64_t last = 0;
  REQUIRE(eventually([&] {
    last = producer.send(producer.message(noise(200_KiB))).queue_offset;
    return master.status().log_start >= std::int64_t{2_MiB};
  }));
  producer.commit(last);
  absent.start();
  CHECK(absent.complains_of("has expired on the master"));

  absent.stop();
  fs::remove_all(absent.store());
  absent.start();
  settle(all);
  CHECK(absent.status().log_start >= std::int64_t{2_MiB});
  absent.peer().call(PromoteRequest{});
  REQUIRE(&settle(all) == &absent);
  Peer client = absent.peer();
  CHECK(client.committed() == last);
  CHECK(client.send(client.message("next")).queue_offset == last + 1);
  CHECK(client.send(client.message("next", 1)).queue_offset == 1);
}

TEST_CASE_FIXTURE(Group, "elected: a master and its slave convert in place, and a stranger not") {
  one.play("async_master", 0);
  two.play("slave", 2);
  two.settings["replication.master"] = loopback(one.broker_port + 1);
  three.play("async_master", 0);
  start(all);
  three.peer().create_topic();
  one.peer().create_topic(Ledger::queue_count);
  one.peer().create_group();
  send(one, 200);
  REQUIRE(eventually([&] { return two.status().log_end == one.status().log_end; }));
  const std::int64_t copied = two.status().log_end;
  two.stop();
  send(one);
  one.stop();
  three.stop();

  two.settings.erase("replication.master");
  for (Member* member : all) member->play("elected", member->id);
  start(all);
  CHECK(three.complains_of("its log is not a copy of the master's"));
  REQUIRE(&settle({&one, &two}) == &one);
  CHECK(contains(two.process().errors(), fmt::format("from offset {}", copied)));
  two.peer().call(PromoteRequest{});
  send(settle({&one, &two}));
  audit(two);

  two.stop();
  two.play("async_master", 0);
  two.launch();
  CHECK(two.process().wait_for_exit() != 0);
  CHECK(contains(two.process().errors(), "belongs to a member of an elected group"));
  fs::remove(two.dossier());
  two.start();
  audit(two);
}

TEST_CASE_FIXTURE(Group, "elected: etcd's absence stops only failover, and all may be killed") {
  const Members pair{&one, &two};
  Member& master = begin(pair);
  Member& replica = &master == &one ? two : one;
  etcd.kill();
  replica.crash();
  replica.start();
  send(settle(pair));
  CHECK(replica.complains_of("no failover without etcd"));
  CHECK(replica.peer().refuses(PromoteRequest{}, Code::system_error, "etcd does not answer"));

  std::vector<Producer> producers = load(master);
  for (Member* member : pair) member->crash();
  for (Producer& producer : producers) producer.take_all_replies();
  start(pair);
  etcd.start();
  const Member& next = settle(pair);
  send(next);
  audit(next);
}

TEST_CASE_FIXTURE(Group, "elected: a store that may lack messages waits for the operator") {
  const Members pair{&one, &two};
  send(begin(pair));
  for (Member* member : pair) member->crash();
  one.reboot();
  fs::rename(two.store(), two.store() + ".original");
  fs::copy(two.store() + ".original", two.store(), fs::copy_options::recursive);

  start(pair);
  for (const Member* member : pair) CHECK(member->complains_of("ramjet cluster promote"));
  CHECK(one.peer().refuses(PromoteRequest{}, Code::illegal_operation, "reboot"));
  CHECK(two.peer().refuses(PromoteRequest{}, Code::illegal_operation, "not in the in-sync set"));
  two.peer().call(PromoteRequest{.accepts_loss = true});
  audit(settle(pair));

  // A clean stop leaves nothing unsynced.
  for (Member* member : pair) member->stop();
  for (const Member* member : pair) member->reboot();
  start(pair);
  audit(settle(pair));

  one.stop();
  std::ofstream(one.dossier(), std::ios::app) << "?";
  one.launch();
  CHECK(one.process().wait_for_exit() != 0);
  CHECK(contains(one.process().errors(), "ramjet/election: it is damaged"));

  two.stop();
  std::fstream(two.store() + "/commitlog/00000000000000000000").seekp(4) << "damage";
  const Finished repair = run_program({.arguments = {"store", "repair", two.store(), "--yes"}});
  CHECK(repair.status == 5);
  CHECK(contains(repair.errors, "an elected member's store"));
}

TEST_CASE_FIXTURE(Group, "elected: nothing that a stranger sends is an acknowledgement") {
  const Members pair{&one, &two};
  Member& master = begin(pair);
  (&master == &one ? two : one).crash();
  const std::int64_t confirmed = master.status().confirmed_end;
  Peer producer = master.peer();
  producer.start(producer.message("alone"));
  REQUIRE(eventually([&] { return master.status().log_end > confirmed; }));
  const std::int64_t end = master.status().log_end;

  Buffer as_slave;
  as_slave.append_big_endian(end);
  Buffer unannounced(election::preamble);
  election::encode(unannounced, election::Ack{.log_end = end});
  for (const std::string& bytes : {std::string(as_slave.view()), std::string(unannounced.view()),
                                   std::string(election::preamble) + noise(100), noise(100)}) {
    BlockingClient stranger(master.broker_port + 1);
    stranger.send_bytes(bytes);
    std::array<char, 64> answer;
    while (recv(stranger.descriptor(), answer.data(), answer.size(), 0) > 0) {
    }
  }
  CHECK(master.status().confirmed_end == confirmed);
  CHECK(producer.reply_to(producer.last_opaque()).code() == Code::service_not_available);
  master.process().wait_for_errors("it is not a member of an elected group");
  master.stop();
}

}  // namespace
}  // namespace ramjet::test
