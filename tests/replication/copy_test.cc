// What a replica has besides the log (topics, groups and offsets), and what it serves.

#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>

#include "protocol/messages/all_offsets.h"
#include "protocol/messages/nameserver.h"
#include "protocol/messages/query.h"
#include "protocol/messages/retry.h"
#include "protocol/messages/rewinding.h"
#include "protocol/messages/runtime_info.h"
#include "runtime/units.h"
#include "tests/broker/peer.h"
#include "tests/replication/etcd_server.h"
#include "tests/replication/status.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;
namespace fs = std::filesystem;
using Addresses = std::map<std::int64_t, std::string>;

constexpr std::string_view is_replica = "this broker is a replica";

std::string config_of(const Node& node) { return node.directory / "data/config"; }

/// As if the broker had taken it over from RocketMQ.
void plant(const Node& node, const std::string& name, const std::string& contents) {
  write_file(config_of(node) + "/" + name, contents);
}

bool has(const Strings& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

std::int64_t figure_of(Peer& peer, const std::string& key) {
  return std::stoll(parse_key_values(peer.call(GetRuntimeInfoRequest{}).body)->table.at(key));
}

LockQueuesRequest lock_of(const Peer& peer) {
  return {to_json(QueueLocks{peer.group, "client", {{peer.topic, "broker-a", 0}}})};
}

ResetOffsetRequest reset_to(const Peer& peer, std::int64_t offset) {
  return {.topic = peer.topic, .group = peer.group, .queue_id = 0, .offset = offset};
}

/// A name server and two brokers, of which the first starts as master.
struct Two {
  Two(const std::string& first_role, const std::string& second_role) {
    names.start();
    for (Node* node : {&first, &second}) {
      node->settings["broker.nameservers"] = loopback(names.name_server_port);
      node->settings["store.segment_size"] = "1MiB";
    }
    first.settings["replication.role"] = first_role;
    second.settings["replication.role"] = second_role;
    second.settings["broker.id"] = "2";
  }

  Addresses members() const {
    const auto response =
        BlockingClient(names.name_server_port).call(GetMemberGroupRequest{"", "broker-a"});
    return parse_member_group(response.body).value().addresses;
  }

  Node names{{}, "nameserver"};
  Node first{{}, "broker"};
  Node second{{}, "broker"};
  std::optional<Peer> master;
  std::optional<Peer> replica;
};

struct Classic : Two {
  Classic() : Two("async_master", "slave") {}

  /// With ten messages in queue 0, of which the group has read three.
  void start_master() {
    master.emplace(first.start());
    master->create_topic();
    master->create_group();
    for (int i = 0; i < 10; ++i) master->send(master->message(std::to_string(i)));
    master->commit(3);
  }

  void start_slave() {
    replica.emplace(second.start());
    await_offset(3);
  }

  void start_both() {
    start_master();
    start_slave();
  }

  void await_offset(std::int64_t offset) {
    REQUIRE(eventually([&] { return replica->committed() == offset; }));
  }

  void make_slave_master() {
    second.settings["replication.role"] = "async_master";
    second.settings["broker.id"] = "0";
  }
};

TEST_CASE_FIXTURE(Classic, "a slave has its master's topics and groups, with all their settings") {
  start_both();
  master->call(CreateTopicRequest{.topic = master->topic,
                                  .read_queues = 7,
                                  .write_queues = 5,
                                  .order = true,
                                  .attributes = "+message.type=FIFO"});
  master->create_group({.retry_max_times = 3,
                        .attributes = {{"+colour", "red"}},
                        .other_members = {{"novel", "[1,2]"}}});
  const GroupConfig group = master->group_config();
  REQUIRE(eventually([&] { return replica->group_config() == group; }));
  CHECK(replica->topic_config("orders") == master->topic_config("orders"));

  master->call(DeleteGroupRequest{master->group});
  CHECK(eventually([&] { return replica->all_groups() == master->all_groups(); }));
  CHECK(figure_of(*replica, "commitLogMaxOffset") == figure_of(*master, "commitLogMaxOffset"));
}

TEST_CASE_FIXTURE(Classic, "a topic that is deleted and made again starts afresh on a slave too") {
  start_both();
  bool is_away = false;
  SUBCASE("while it follows") {}
  SUBCASE("while it is away") { is_away = true; }
  if (is_away) second.crash();
  master->call(DeleteTopicRequest{master->topic});
  master->create_topic(2);
  master->send(master->message("anew"));
  if (is_away) replica.emplace(second.start());

  REQUIRE(eventually([&] { return replica->max_offset() == 1; }));
  CHECK(replica->pull(replica->from(0)).bodies() == Strings{"anew"});
  CHECK(eventually([&] { return replica->committed() == -1; }));
  master->commit(1);
  await_offset(1);
  CHECK(replica->topic_config("orders").read_queues == 2);
}

TEST_CASE_FIXTURE(Classic, "a killed slave starts as master with what was never in the log") {
  TopicTable topics;
  for (int i = 0; i < 2'100; ++i) topics.topics.push_back({.name = fmt::format("old-{}", i)});
  plant(first, "topics.json", to_json(topics));
  plant(first, "subscriptionGroup.json",
        to_json(GroupTable{.groups = {{.name = "barred"}},
                           .forbidden = {{"barred", {{"orders", permission::read}}}}}));
  start_master();
  // Changes between the pages of the copy must neither be lost nor make it start again.
  replica.emplace(second.start());
  int changes = 0;
  REQUIRE(eventually([&] {
    master->call(CreateTopicRequest{.topic = fmt::format("new-{}", ++changes)});
    master->call(DeleteTopicRequest{fmt::format("old-{}", changes * 101 % 2'100)});
    return replica->committed() == 3;
  }));
  const Strings all = master->all_topics();
  master->commit(4);
  await_offset(4);

  first.crash();
  second.crash();
  make_slave_master();
  Peer promoted(second.start());
  CHECK((promoted.all_topics() == all));
  CHECK(promoted.committed() >= 3);
  CHECK(promoted.send(promoted.message("next")).queue_offset == 10);
  promoted.group = "barred";
  CHECK(promoted.refuses(promoted.from(0), Code::no_permission, "may not read"));
}

TEST_CASE_FIXTURE(Classic, "a slave whose journal starts late is no master before it has a copy") {
  first.settings["store.retention"] = "0";
  first.settings["store.clean_interval"] = "20ms";
  start_master();
  const std::string body = noise(400_KiB);
  for (int i = 0; i < 3; ++i) master->send(master->message(body, 1));
  REQUIRE(eventually([&] { return figure_of(*master, "commitLogMinOffset") > 0; }));
  master->call(CreateTopicRequest{.topic = "late"});
  start_slave();
  CHECK(replica->all_topics() == master->all_topics());

  // As if it had been killed before its first copy.
  first.stop();
  second.stop();
  fs::remove_all(config_of(second));
  replica.emplace(second.start());
  CHECK_FALSE(has(replica->all_topics(), "orders"));
  second.stop();
  const Settings as_slave = second.settings;
  make_slave_master();
  second.launch();
  CHECK(second.process().wait_for_exit() != 0);
  CHECK(contains(second.process().errors(), "topics.json is missing or too old"));

  second.settings = as_slave;
  master.emplace(first.start());
  start_slave();
  first.crash();
  second.crash();
  make_slave_master();
  const Strings topics = Peer(second.start()).all_topics();
  CHECK(has(topics, "orders"));
  CHECK(has(topics, "late"));
}

TEST_CASE_FIXTURE(Classic, "a slave refuses all that only a master may do, and serves the rest") {
  start_both();
  const auto refuses = [&](const auto& request) {
    return replica->refuses(request, Code::service_not_available, is_replica);
  };
  CHECK(refuses(replica->message("no")));
  CHECK(Peer::is_refusal(replica->exchange(replica->message("no"), RequestCode::send_reply_message),
                         Code::service_not_available, is_replica));
  const Pulled pulled = replica->pull(replica->from(3));
  CHECK(pulled.bodies().size() == 7);
  CHECK(pulled.fields.suggested_broker_id == master_id);
  const std::int64_t log_offset = pulled.records.at(0).log_offset;
  CHECK(refuses(SendBackRequest{.log_offset = log_offset, .group = replica->group}));
  CHECK(refuses(CreateTopicRequest{.topic = "other"}));
  CHECK(refuses(DeleteTopicRequest{replica->topic}));
  CHECK(refuses(CreateGroupRequest{to_json(GroupConfig{.name = "other"})}));
  CHECK(refuses(DeleteGroupRequest{replica->group}));
  CHECK(refuses(reset_to(*replica, 0)));
  CHECK(refuses(lock_of(*replica)));
  CHECK(replica->exchange(ViewMessageRequest{.log_offset = log_offset}).code() == Code::success);

  replica->group = master->group = "newcomers";
  replica->join("client");
  CHECK(replica->members() == Strings{"client"});
  CHECK(replica->pull(replica->from(9)).bodies() == Strings{"9"});
  CHECK_FALSE(has(replica->all_groups(), "newcomers"));
  master->create_group({.consume_enable = false});
  CHECK(eventually(
      [&] { return replica->exchange(replica->from(9)).code() == Code::no_permission; }));
  CHECK_FALSE(contains(second.process().errors(), "in a heartbeat"));
}

TEST_CASE_FIXTURE(Classic, "a slave never moves a consumer") {
  start_both();
  CHECK(master->pull(master->from(11)).outcome() == "21 OFFSET_OVERFLOW_BADLY, next 10");
  CHECK(replica->pull(replica->from(11)).outcome() == "19 OFFSET_FOUND_NULL, next 11");
  CHECK(replica->pull(replica->from(-1)).outcome() == "19 OFFSET_FOUND_NULL, next -1");
  CHECK(replica->pull(replica->from(5, 1)).outcome() == "19 OFFSET_FOUND_NULL, next 5");

  const std::int32_t parked = replica->park(replica->from(10));
  PullRequest ahead = replica->from(12);
  ahead.sys_flag |= pull_flag::may_suspend;
  ahead.suspend_timeout_ms = 1h / 1ms;
  const std::int32_t doubtful = replica->start(ahead);
  master->send(master->message("10"));
  CHECK(Pulled(replica->reply_to(parked)).bodies() == Strings{"10"});
  CHECK(Pulled(replica->reply_to(doubtful)).outcome() == "19 OFFSET_FOUND_NULL, next 12");
}

TEST_CASE_FIXTURE(Classic, "a slave copies commits, resets and the deletion of offsets") {
  start_both();
  master->commit(8);
  await_offset(8);
  master->call(reset_to(*master, 1));
  await_offset(1);
  master->call(DeleteGroupRequest{master->group, true});
  await_offset(-1);
}

TEST_CASE_FIXTURE(Classic, "a broker can be asked for only the offsets that have changed") {
  start_master();
  const auto changes_since = [&](std::int64_t since) {
    const auto response = master->call(GetAllConsumerOffsetsRequest{.since = since});
    return std::pair(response.as_of.value(),
                     parse_consumer_offset_table(response.body).value().entries);
  };
  const auto [as_of, all] = changes_since(0);
  CHECK(all == std::vector<ConsumerOffsets>{{"orders", "billing", {{0, 3}}}});
  master->commit(3);
  CHECK(changes_since(as_of).second.empty());
  master->commit(4);
  CHECK(changes_since(as_of).second ==
        std::vector<ConsumerOffsets>{{"orders", "billing", {{0, 4}}}});
}

TEST_CASE_FIXTURE(Classic, "a slave stands in for its master, which takes back what is newer") {
  start_both();
  CHECK(members() ==
        Addresses{{0, loopback(first.broker_port)}, {2, loopback(second.broker_port)}});
  master->send(master->message("other", 1));
  master->commit(1, 1);
  REQUIRE(eventually([&] { return replica->committed(1) == 1; }));
  const Route before = route_of(names, "orders");
  first.stop();
  const Route after = route_of(names, "orders");
  CHECK(after.queues == before.queues);
  CHECK(after.brokers.at(0).addresses == Addresses{{2, loopback(second.broker_port)}});

  replica->commit(7);
  replica->commit(0, 1);
  replica->commit(99, 2);
  replica->committed(2);
  second.stop();
  replica.emplace(second.start());
  CHECK(replica->committed(2) == 99);

  master.emplace(first.start());
  CHECK(master->committed() == 7);
  CHECK(master->committed(1) == 1);
  CHECK(master->committed(2) == 0);
  CHECK(eventually([&] { return replica->committed(2) == 0; }));
}

TEST_CASE_FIXTURE(Classic, "a slave that has missed a reset cannot undo it") {
  start_both();
  second.stop();
  master->call(reset_to(*master, 1));
  first.stop();
  second.start();
  master.emplace(first.start());
  CHECK(master->committed() == 1);
  CHECK(contains(first.process().errors(), "from before a reset"));
}

TEST_CASE_FIXTURE(Classic, "a slave that does not answer cannot keep its master from starting") {
  start_both();
  first.stop();
  second.process().signal(SIGSTOP);
  master.emplace(first.start());
  CHECK(master->committed() == 3);
  CHECK(contains(first.process().errors(), "consumers may repeat"));
}

TEST_CASE_FIXTURE(Classic, "a sync master tells of a message that no slave has") {
  first.settings["replication.role"] = "sync_master";
  first.settings["replication.timeout"] = "300ms";
  master.emplace(first.start());
  master->create_topic();
  const Reply alone = master->exchange(master->message("alone", 1));
  CHECK(alone.code() == Code::slave_not_available);
  CHECK(Peer::decoded<SendResponse>(alone).queue_id == 1);
  const Pulled pulled = master->pull(master->from(0, 1));
  CHECK(master->refuses(
      SendBackRequest{.log_offset = pulled.records.at(0).log_offset, .group = master->group},
      Code::slave_not_available, "too few slaves"));

  second.start();
  REQUIRE(
      eventually([&] { return master->exchange(master->message("x")).code() == Code::success; }));
  second.process().signal(SIGSTOP);
  second.process().wait_until("a timeout", [&] {
    const Reply late = master->exchange(master->message("late", 2));
    if (late.code() == Code::success) return false;
    CHECK(late.code() == Code::flush_slave_timeout);
    CHECK(Peer::decoded<SendResponse>(late).queue_offset == master->max_offset(2) - 1);
    return true;
  });
}

struct Elected : Two {
  Elected() : Two("elected", "elected") {
    first.settings["broker.id"] = "1";
    for (Node* node : {&first, &second}) {
      node->settings["replication.etcd"] = etcd.url();
      node->settings["replication.min_in_sync"] = "1";
      node->settings["broker.register_interval"] = "100ms";
    }
    master.emplace(first.start());
    replica.emplace(second.start());
    REQUIRE(eventually([&] { return members().contains(master_id); }));
  }

  EtcdServer etcd;
};

TEST_CASE_FIXTURE(Elected, "a promoted replica goes on with its master's catalog and offsets") {
  master->create_topic();
  master->create_group();
  for (int i = 0; i < 5; ++i) master->send(master->message("old"));
  master->commit(4);
  REQUIRE(eventually([&] { return replica->committed() == 4; }));
  REQUIRE(eventually([&] { return status_of(first).in_sync.size() == 2; }));
  replica->group = "passing";
  replica->commit(replica->pull(replica->from(0)).fields.next_begin_offset + 50);

  first.process().signal(SIGSTOP);
  const Addresses successor{{0, loopback(second.broker_port)}};
  REQUIRE(eventually([&] { return members() == successor; }));
  CHECK(route_of(names, "orders").queues.at(0).write_queues == 4);
  CHECK(replica->committed() <= 5);
  replica->join("client");
  CHECK(has(replica->all_groups(), "passing"));
  CHECK(has(replica->all_topics(), "%RETRY%passing"));
  replica->group = "billing";
  CHECK(replica->committed() == 4);
  CHECK(replica->refuses(lock_of(*replica), Code::service_not_available, "the last master"));
  CHECK(replica->pull(replica->from(6)).outcome() == "21 OFFSET_OVERFLOW_BADLY, next 5");
  replica->call(DeleteTopicRequest{"orders"});
  replica->create_topic(2);
  CHECK(replica->send(replica->message("new")).queue_offset == 0);

  first.process().signal(SIGCONT);
  REQUIRE(eventually([&] {
    const Addresses now = members();
    CHECK(now.at(0) == successor.at(0));
    return now.contains(1);
  }));
  Peer deposed(first.broker_port);
  REQUIRE(eventually([&] { return deposed.max_offset() == 1; }));
  CHECK(deposed.pull(deposed.from(0)).bodies() == Strings{"new"});
  CHECK(eventually([&] { return deposed.committed() == -1; }));
}

TEST_CASE("an elected master with too few replicas answers requests for changes all the same") {
  EtcdServer etcd;
  Two two("elected", "elected");
  two.first.settings["broker.id"] = "1";
  for (Node* node : {&two.first, &two.second}) node->settings["replication.etcd"] = etcd.url();
  Peer master(two.first.start());
  two.second.start();
  const CreateTopicRequest first{.topic = "first"};
  REQUIRE(eventually([&] { return master.exchange(first).code() == Code::success; }));

  two.second.crash();
  const std::int32_t waiting = master.start(CreateTopicRequest{.topic = "waiting"});
  const std::int32_t queued = master.start(CreateTopicRequest{.topic = "queued"});
  CHECK(master.reply_to(waiting).code() == Code::service_not_available);
  CHECK(master.reply_to(queued).code() == Code::service_not_available);
  master.join("client");

  two.second.start();
  const CreateTopicRequest last{.topic = "last"};
  REQUIRE(eventually([&] { return master.exchange(last).code() == Code::success; }));
  CHECK_FALSE(has(master.all_topics(), "queued"));
  Peer replica(two.second.broker_port);
  CHECK(eventually([&] { return replica.all_topics() == master.all_topics(); }));
}

}  // namespace
}  // namespace ramjet::test
