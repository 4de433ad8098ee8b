// Delays, timers and transactions on a replica, and across its promotion.

#include "tests/broker/held.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>

#include "broker/append/recall_handle.h"
#include "broker/schedule/rocketmq_schedule.h"
#include "protocol/bodies/replication.h"
#include "protocol/messages/pop.h"
#include "protocol/messages/replication.h"
#include "protocol/messages/schedule.h"
#include "runtime/units.h"
#include "tests/replication/etcd_server.h"
#include "tests/replication/status.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;
namespace fs = std::filesystem;

constexpr std::int32_t recalled_queue = 1;
constexpr std::int32_t bulk_queue = 2;

fs::path store_of(const Node& node) { return node.directory / "data"; }

Finished hand_back(const Node& node) {
  return run_program(
      {.arguments = {"store", "hand-back", store_of(node), "--json", "--set",
                     "store.delay_levels=" + node.settings.at("store.delay_levels")}});
}

/// Two brokers, and a client of whichever is master. It holds one message of each kind and fate,
/// and at the end checks what came of them.
struct Holders {
  Holders() {
    names.start();
    for (Node* node : {&first, &second}) {
      node->settings["broker.nameservers"] = loopback(names.name_server_port);
      node->settings["store.delay_levels"] = "20ms 40ms 60ms 80ms 100ms 2s 1h";
      node->settings["store.segment_size"] = "1MiB";
      node->settings["store.clean_interval"] = "10ms";
    }
  }

  void hold_each_kind() {
    open = client->send_half("late commit", {"UNIQ_KEY", "H1"});
    client->send_with("level", {"DELAY", "6"});
    due_ms = wall_time_ms() + 2000;
    const std::string due = std::to_string(due_ms);
    client->send_with("timer", {"TIMER_DELIVER_MS", due});
    const Receipt recalled =
        client->send_with("recalled", {"UNIQ_KEY", "R1", "TIMER_DELIVER_MS", due}, recalled_queue);
    was_recalled = client->recall(recalled) == Code::success;
    client->send_with("in a day", {"TIMER_DELAY_SEC", "86400"}, recalled_queue);
  }

  void settle_each_kind() {
    committed = client->send_half("commit", {"UNIQ_KEY", "H2"});
    rolled_back = client->send_half("rollback", {"UNIQ_KEY", "H3"});
    REQUIRE(client->end(*committed, Answer::commit) == Code::success);
    REQUIRE(client->end(*rolled_back, Answer::rollback) == Code::success);
    client->send_with("short level", {"DELAY", "1"});
    client->send_with("short timer", {"TIMER_DELAY_MS", "1"});
    client->outwait();
  }

  void audit() {
    CHECK(client->end(*committed, Answer::commit) == Code::system_error);
    CHECK(client->end(*rolled_back, Answer::commit) == Code::system_error);
    CHECK(client->end(*open, Answer::commit) == Code::success);
    CHECK(client->end(*open, Answer::commit) == Code::system_error);
    client->outwait(due_ms + 1);
    const Pulled pulled = client->await(0);
    Strings bodies = pulled.bodies();
    std::ranges::sort(bodies);
    CHECK(bodies ==
          Strings{"commit", "late commit", "level", "short level", "short timer", "timer"});
    for (const RecordView& record : pulled.records) {
      if (record.body == "timer") CHECK(record.store_time_ms >= due_ms);
    }
    if (was_recalled) CHECK(client->max_offset(recalled_queue) == 0);
  }

  static void await_copy(const Node& master, const Node& replica) {
    const std::int64_t end = status_of(master).log_end;
    REQUIRE(eventually([&] { return status_of(replica).confirmed_end >= end; }));
  }

  Node names{{}, "nameserver"};
  Node first{{}, "broker"};
  Node second{{}, "broker"};
  std::optional<HeldPeer> client;

  std::optional<Receipt> open;
  std::optional<Receipt> committed;
  std::optional<Receipt> rolled_back;
  std::int64_t due_ms = 0;
  /// Not if the machine stalled until the timer was due.
  bool was_recalled = false;
};

struct ClassicHolders : Holders {
  ClassicHolders() { second.settings.insert({{"replication.role", "slave"}, {"broker.id", "1"}}); }

  void start_master() {
    client.emplace(first.start());
    client->create_topic();
    client->create_group();
  }

  void start_both() {
    start_master();
    second.start();
  }

  void start_slave_as_master() {
    second.settings["replication.role"] = "async_master";
    second.settings["broker.id"] = "0";
    client.emplace(second.start());
  }

  void flood() {
    const std::string body(100_KiB, 'x');
    for (int i = 0; i < 50; ++i) client->send(client->message(body, bulk_queue));
  }

  void have_master_expire_its_log() {
    first.stop();
    first.settings["store.max_size"] = "3MiB";
    client.emplace(first.start());
    REQUIRE(eventually([&] { return status_of(first).log_start > 0; }));
  }

  broker::TimerCheck timer_check(bool has_wheel = true) const {
    // RocketMQ asks for it on the VIP channel.
    const std::string body =
        BlockingClient(first.broker_port - 2).call(GetTimerCheckRequest{has_wheel}).body;
    REQUIRE(body.size() == 56);
    return broker::parse_timer_check(body);
  }

  broker::DelayOffsets delay_offsets() {
    return broker::parse_delay_offsets(client->call(GetDelayOffsetsRequest{}).body).value();
  }
};

TEST_CASE_FIXTURE(ClassicHolders, "a slave that is restarted as master carries on exactly") {
  start_both();
  settle_each_kind();
  hold_each_kind();
  await_copy(first, second);
  first.crash();
  SUBCASE("after a stop") { second.stop(); }
  SUBCASE("after a kill") { second.crash(); }
  SUBCASE("without its saved state") {
    second.stop();
    for (const char* file : {"ramjet/schedule", "ramjet/transactions"})
      REQUIRE(fs::remove(store_of(second) / file));
  }
  SUBCASE("having let it all come due, and released nothing") {
    const std::int64_t log_end = status_of(second).log_end;
    REQUIRE(eventually([&] { return wall_time_ms() > due_ms; }));
    second.stop();
    second.start();
    CHECK(status_of(second).log_end == log_end);
    second.stop();
    CHECK(!contains(second.process().errors(), "have to wait"));
  }
  start_slave_as_master();
  audit();
  CHECK(!contains(second.process().errors(), "will be rebuilt"));
}

TEST_CASE_FIXTURE(ClassicHolders, "a slave leaves the ending and the recalling to its master") {
  start_both();
  const Receipt half = client->send_half("half");
  const Receipt timer = client->send_with("timer", {"TIMER_DELAY_SEC", "3600"});
  await_copy(first, second);
  HeldPeer slave(second.broker_port);
  const auto refuses = [&](const auto& request) {
    return slave.refuses(request, Code::slave_not_available, "this broker is a replica");
  };
  CHECK(refuses(HeldPeer::ending(half, Answer::commit)));
  CHECK(refuses(slave.recalling(timer.recall_handle)));
  CHECK(refuses(ResumeHalfRequest{half.message_id}));
  CHECK(client->end(half, Answer::commit) == Code::success);
  CHECK(client->recall(timer) == Code::success);
}

TEST_CASE_FIXTURE(ClassicHolders, "a recall that no slave has is not reported as a success") {
  first.settings.insert({{"replication.role", "sync_master"}, {"replication.timeout", "1s"}});
  start_master();
  const RecallRequest recall = client->recalling(
      broker::RecallHandle{client->topic, "broker-a", wall_time_ms() + 1h / 1ms, "K1"}.text());
  CHECK(client->refuses(recall, Code::slave_not_available, "too few replicas"));
  second.start();
  REQUIRE(eventually([&] { return client->exchange(recall).code() == Code::success; }));
  second.process().signal(SIGSTOP);
  CHECK(client->refuses(recall, Code::flush_slave_timeout, "too few replicas"));
}

TEST_CASE_FIXTURE(ClassicHolders, "a slave expires nothing that is pending, and says why") {
  second.settings["store.max_size"] = "3MiB";
  start_both();
  Strings properties{"UNIQ_KEY", "K1", "TIMER_DELAY_SEC", "86400"};
  std::string kind = "delayed message";
  SUBCASE("a timer") { client->send_with("kept", properties); }
  SUBCASE("a half") {
    open = client->send_half("kept", {"UNIQ_KEY", "K1"});
    kind = "open transaction";
  }
  flood();
  second.process().wait_for_errors("this replica keeps the " + kind);
  CHECK(status_of(second).log_start == 0);

  have_master_expire_its_log();
  REQUIRE(eventually([&] { return status_of(second).log_start > 0; }));
  await_copy(first, second);
  first.crash();
  second.crash();
  start_slave_as_master();
  if (open) {
    CHECK(client->end(*open, Answer::commit) == Code::success);
    CHECK(client->await(0).bodies() == Strings{"kept"});
  }
  second.stop();
  CHECK(contains(hand_back(second).output,
                 fmt::format(R"("timers":{},"open_transactions":0)", open ? 0 : 1)));
}

TEST_CASE_FIXTURE(ClassicHolders, "a slave lets go of what its master settled and then fell idle") {
  second.settings["store.max_size"] = "3MiB";
  start_both();
  hold_each_kind();
  flood();
  second.process().wait_for_errors("this replica keeps the open transaction");
  REQUIRE(client->end(*open, Answer::commit) == Code::success);
  // Only the timer for the next day is left, and it is the last of them.
  const std::string last = fmt::format("byte {} of", [&] {
    Peer timers(first.broker_port);
    timers.topic = "rmq_sys_wheel_timer";
    for (const Pulled pulled = timers.await(0); const RecordView& timer : pulled.records) {
      if (timer.body == "in a day") return timer.log_offset;
    }
    return std::int64_t{-1};
  }());
  second.process().wait_for_errors("this replica keeps the delayed message at " + last);
}

TEST_CASE_FIXTURE(ClassicHolders, "a new slave whose log starts in the middle misses nothing") {
  start_master();
  open = client->send_half("carried", {"UNIQ_KEY", "H0"}, bulk_queue + 1);
  const Receipt carried = *open;
  client->send_with("carried", {"TIMER_DELAY_SEC", "86400"});
  client->send_with("carried", {"DELAY", "7"});
  client->outwait();
  flood();
  have_master_expire_its_log();
  first.stop();
  first.settings.erase("store.max_size");
  client.emplace(first.start());

  second.start();
  settle_each_kind();
  hold_each_kind();
  await_copy(first, second);
  REQUIRE(
      eventually([&] { return Peer(second.broker_port).all_groups() == client->all_groups(); }));
  CHECK(status_of(second).log_start > 0);
  first.crash();
  second.stop();
  start_slave_as_master();
  audit();
  CHECK(client->end(carried, Answer::rollback) == Code::success);
  second.stop();
  CHECK(contains(hand_back(second).output,
                 R"("delayed_messages":0,"timers":3,"open_transactions":0)"));
}

TEST_CASE_FIXTURE(ClassicHolders,
                  "a slave loses none of more timers than its memory holds, as they are carried") {
  constexpr int timers = 110'000;
  constexpr int timers_per_write = 1000;
  start_both();
  const std::string properties = properties_of({"TIMER_DELAY_SEC", "86400"});
  for (int sent = 0; sent < timers; sent += timers_per_write) {
    std::string frames;
    for (int i = 0; i < timers_per_write; ++i)
      frames += client->frame_of(client->message("far", 0, properties)).view();
    client->send_bytes(frames);
    for (int i = 0; i < timers_per_write; ++i) Peer::require_success(client->next_reply().value());
  }
  await_copy(first, second);

  // They never fit, so it goes on carrying them.
  first.stop();
  first.settings["store.max_size"] = "3MiB";
  first.start();
  INFO(first.process().errors());
  Peer copies(second.broker_port);
  copies.topic = "rmq_sys_wheel_timer";
  for (int copied = 0; copied <= timers; copied += 10 * timers_per_write) {
    INFO(second.process().errors());
    copies.await(timers + copied);
  }
  first.crash();
  second.stop();
  start_slave_as_master();
  second.stop();
  CHECK(!contains(second.process().errors(), "will be rebuilt"));
  CHECK(contains(hand_back(second).output, fmt::format(R"("timers":{},)", timers)));
}

TEST_CASE_FIXTURE(ClassicHolders,
                  "a slave's store is not handed back, which would change its log") {
  start_both();
  client->send_with("timer", {"TIMER_DELAY_SEC", "3600"});
  await_copy(first, second);
  second.stop();
  const Finished refused = hand_back(second);
  CHECK(refused.status == 1);
  CHECK(contains(refused.errors, "is a replica's"));
  second.start();
  client->send(client->message("still in step"));
  await_copy(first, second);
}

TEST_CASE_FIXTURE(ClassicHolders, "a master tells RocketMQ's slaves what it has released") {
  start_master();
  const std::int64_t began_ms = wall_time_ms();
  client->send_with("in an hour", {"DELAY", "7"});
  client->send_with("in an hour", {"TIMER_DELAY_SEC", "3600"});
  client->send_with("soon", {"DELAY", "1"});
  client->outwait();
  const broker::DelayOffsets expected{{1, 2}, {2, 1}, {3, 1}, {4, 1}, {5, 1}, {7, 0}};
  CHECK(eventually([&] { return delay_offsets() == expected; }));

  // The time goes on while the master is idle.
  CHECK(eventually([&] { return timer_check().read_time_ms > began_ms; }));
  const broker::TimerCheck check = timer_check();
  CHECK(check.queue_offset == 2);
  CHECK(check.read_time_ms % 1000 == 0);
  CHECK(check.read_time_ms <= wall_time_ms() - 1000);

  CHECK(contains(client->call(GetTimerMetricsRequest{}).body, R"("timingCount":{})"));
  CHECK(client->call(GetRequestModesRequest{}).body == R"({"messageRequestModeMap":{}})");
  first.stop();
  client.emplace(first.start());
  CHECK(eventually([&] { return delay_offsets() == expected; }));
}

TEST_CASE_FIXTURE(ClassicHolders,
                  "a slave's wheel is kept from passing a timer that it would roll") {
  first.settings.insert(
      {{"broker.rocketmq_timer_precision", "10ms"}, {"broker.rocketmq_timer_roll_slots", "40"}});
  start_master();
  client->send_with("beyond the window", {"TIMER_DELAY_SEC", "3600"});
  const std::int64_t first_roll_ms = wall_time_ms() + 200;
  REQUIRE(eventually([&] { return timer_check(false).read_time_ms > first_roll_ms; }));
  CHECK(timer_check().read_time_ms < first_roll_ms);
  CHECK(timer_check().queue_offset == 1);
}

struct ElectedHolders : Holders {
  ElectedHolders() {
    for (int id = 0; Node * node : {&first, &second}) {
      node->settings.insert({{"replication.role", "elected"},
                             {"broker.id", std::to_string(++id)},
                             {"replication.etcd", etcd.url()},
                             {"replication.min_in_sync", "1"}});
      node->start();
    }
    await_master(first, 2);
    client->create_topic();
    client->create_group();
  }

  void await_master(const Node& node, std::size_t in_sync) {
    client.emplace(node.broker_port);
    // Only a master gets as far as looking at the answer.
    const EndTransactionRequest probe{.producer_group = "producers", .answer = 0};
    REQUIRE(eventually([&] {
      return status_of(node).in_sync.size() >= in_sync &&
             client->exchange(probe).code() == Code::success;
    }));
  }

  EtcdServer etcd;
};

TEST_CASE_FIXTURE(ElectedHolders, "an elected successor carries on exactly") {
  settle_each_kind();
  hold_each_kind();
  SUBCASE("after a kill") { first.crash(); }
  SUBCASE("after a handover") { first.stop(); }
  await_master(second, 1);
  audit();
}

TEST_CASE_FIXTURE(ElectedHolders, "each of a stream of timers comes once, as masters come and go") {
  constexpr int timers = 3000;
  const std::int64_t start_ms = wall_time_ms() + 500;
  std::vector<std::int32_t> sends;
  for (int i = 0; i < timers; ++i) {
    const std::string due = std::to_string(start_ms + std::int64_t{2} * i);
    sends.push_back(
        client->start(client->message(due, 0, properties_of({"TIMER_DELIVER_MS", due}))));
  }
  for (const std::int32_t opaque : sends) Peer::require_success(client->reply_to(opaque));

  // It wakes to find its release abandoned, and later leads with the state that it saved then.
  client->await(0);
  first.process().signal(SIGSTOP);
  await_master(second, 1);
  first.process().signal(SIGCONT);
  await_master(second, 2);
  second.crash();
  await_master(first, 1);

  client->outwait(start_ms + std::int64_t{2} * timers);
  std::map<std::int64_t, int> counts;
  const std::int64_t end = client->max_offset();
  for (std::int64_t next = 0; next < end;) {
    const Pulled pulled = client->await(next);
    for (const RecordView& record : pulled.records) {
      const std::int64_t its_due_ms = std::stoll(std::string(record.body));
      REQUIRE(record.store_time_ms >= its_due_ms);
      ++counts[its_due_ms];
    }
    next = pulled.fields.next_begin_offset;
  }
  CHECK(counts.size() == timers);
  CHECK(end == timers);
}

TEST_CASE_FIXTURE(ElectedHolders, "a commit that was abandoned and then confirmed stays final") {
  const Receipt half = client->send_half("commit", {"UNIQ_KEY", "H1"});
  for (Node* node : {&first, &second}) node->settings["replication.min_in_sync"] = "2";
  for (Node* node : {&first, &second}) node->crash();
  for (Node* node : {&first, &second}) node->start();
  REQUIRE(eventually([&] { return status_of(first).is_master || status_of(second).is_master; }));
  Node& master = status_of(first).is_master ? first : second;
  Node& replica = &master == &first ? second : first;
  await_master(master, 2);

  replica.process().signal(SIGSTOP);
  const std::int64_t log_end = status_of(master).log_end;
  const std::int32_t commit = client->start(HeldPeer::ending(half, Answer::commit));
  REQUIRE(eventually([&] { return status_of(master).log_end > log_end; }));
  master.stop();
  CHECK(client->reply_to(commit).code() == Code::service_not_available);

  replica.process().signal(SIGCONT);
  master.start();
  REQUIRE(eventually([&] { return status_of(master).in_sync.size() == 2; }));
  REQUIRE(eventually([&] {
    return status_of(master).is_master ||
           BlockingClient(master.broker_port).exchange(PromoteRequest{}).code() == Code::success;
  }));
  await_master(master, 2);
  // The replica may have taken over without the record. Then the half is open again.
  const bool is_committed = client->max_offset() == 1;
  CHECK(client->end(half, Answer::commit) == (is_committed ? Code::system_error : Code::success));
  CHECK(client->max_offset() == 1);
}

}  // namespace
}  // namespace ramjet::test
