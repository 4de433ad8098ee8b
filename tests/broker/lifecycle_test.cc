#include <doctest/doctest.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "protocol/messages/nameserver.h"
#include "tests/broker/peer.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;

TEST_CASE("SIGTERM answers parked pulls, and keeps the offsets and all that it acknowledged") {
  Node node(Settings{{"broker.offset_save_interval", "1h"}});
  Peer consumer(node.start());
  consumer.create_topic();
  consumer.create_group();
  consumer.send(consumer.message("x"));
  consumer.commit(1);
  std::vector<std::int32_t> parked = {consumer.park(consumer.from(1))};
  for (const int queue : {1, 2}) parked.push_back(consumer.park(consumer.from(0, queue)));

  Peer producer(node.broker_port);
  const std::string body = noise(4_KiB);
  producer.send(producer.message(body, 3));
  for (int i = 0; i < 200; ++i) producer.start(producer.message(body, 3));
  node.process().signal(SIGTERM);
  std::int64_t acknowledged = 1;
  while (const auto reply = producer.next_reply()) acknowledged += reply->code() == Code::success;
  for (const std::int32_t opaque : parked) {
    CHECK(Pulled(consumer.reply_to(opaque)).reply.code() == Code::pull_not_found);
  }
  CHECK(node.process().wait_for_exit() == 0);

  Peer later(node.start());
  CHECK(later.committed() == 1);
  CHECK(later.max_offset(3) == acknowledged);
  CHECK(later.pull(later.from(0)).bodies() == Strings{"x"});
}

TEST_CASE("topics, groups, their deletions and saved offsets survive kill -9") {
  Node node(Settings{{"broker.offset_save_interval", "20ms"}});
  const GroupConfig config{.name = "billing", .retry_max_times = 3};
  {
    Peer peer(node.start());
    for (const char* name : {"deleted", "reborn"}) {
      peer.topic = peer.group = name;
      peer.create_topic();
      peer.create_group();
      for (const int queue : {0, 0, 1}) peer.send(peer.message("old", queue));
    }
  }
  SUBCASE("with only the log to go by") {}
  SUBCASE("over the snapshots of a clean stop") {
    node.stop();
    node.start();
  }

  Peer peer(node.broker_port);
  peer.create_group(config);
  peer.send(peer.message("creates its topic"));
  peer.commit(1);
  REQUIRE(eventually([&] {
    return contains(contents_of(node.directory / "data/config/consumerOffset.json"),
                    "orders@billing");
  }));
  peer.call(DeleteGroupRequest{"deleted"});
  peer.call(DeleteTopicRequest{"deleted"});
  peer.call(DeleteTopicRequest{"reborn"});
  peer.topic = "reborn";
  peer.create_topic(2);
  peer.send(peer.message("new"));
  const Strings topics = peer.all_topics();
  const Strings groups = peer.all_groups();

  for (int crashes = 0; crashes < 2; ++crashes) {
    node.crash();
    Peer later(node.start());
    CHECK(later.all_topics() == topics);
    CHECK(later.all_groups() == groups);
    CHECK(later.group_config() == config);
    CHECK(later.committed() == 1);
    CHECK(is_routed(node, "orders"));
    later.topic = "reborn";
    CHECK(later.topic_config("reborn").write_queues == 2);
    CHECK(later.pull(later.from(0)).bodies() == Strings{"new"});
    CHECK(later.max_offset(1) == 0);
  }
}

TEST_CASE("a lost state file falls back to its last good copy, and two lost copies stop the start" *
          doctest::test_suite("heavy")) {
  Node node;
  {
    Peer peer(node.start());
    peer.create_topic();
    peer.create_group({.retry_max_times = 3});
    peer.send(peer.message("x"));
    peer.commit(1);
    Peer name_server(node.name_server_port);
    for (const char* key : {"kept", "last"}) name_server.call(PutSettingRequest{"n", key, "v"});
    node.stop();
    node.start();
    node.stop();
  }

  for (const std::string name : {"config/topics.json", "config/subscriptionGroup.json",
                                 "config/consumerOffset.json", "namesrv/kvConfig.json"}) {
    CAPTURE(name);
    const std::string path = node.directory / ("data/" + name);
    const std::string older = contents_of(path + ".bak");
    std::ofstream(path) << "{\"torn";
    std::ofstream(path + ".bak") << "";
    node.launch();
    CHECK(node.process().wait_for_exit() == 1);
    CHECK(contains(node.process().errors(), path + " is damaged"));

    std::ofstream(path + ".bak") << older;
    Peer peer(node.start());
    CHECK(peer.topic_config(peer.topic).write_queues == 4);
    CHECK(peer.group_config().retry_max_times == 3);
    CHECK(peer.committed() == 1);
    CHECK(Peer(node.name_server_port).call(GetSettingRequest{"n", "kept"}).value == "v");
    node.stop();
    CHECK(contains(node.process().errors(), "falling back to " + path + ".bak"));
    CHECK(contents_of(path + ".damaged") == "{\"torn");
    CHECK(contents_of(path + ".bak") == older);
  }
}

TEST_CASE("RocketMQ's state files lose nothing on their way through" *
          doctest::test_suite("heavy")) {
  Node node;
  {
    Peer peer(node.start());
    peer.topic = "unlisted";
    peer.send(peer.message("outlasts its topic's entry"));
    node.stop();
  }
  const std::string config = node.directory / "data/config/";
  std::ofstream(config + "topics.json") << R"({"later":[1],"topicConfigTable":{
      "a-b":{"attributes":{"message.type":"FIFO"},"newField":true},
      "c":{"attributes":{"$ref":"$.topicConfigTable.a\\-b.attributes"}}}})";
  std::ofstream(config + "subscriptionGroup.json")
      << R"({"forbiddenTable":{"billing":{"c":4}},"subscriptionGroupTable":{"billing":{}}})";
  std::ofstream(config + "consumerOffset.json") << R"({"offsetTable":{"unlisted@billing":{0:1},
      "deleted@billing":{0:9},"RMQ_SYS_TRANS_HALF_TOPIC@CID_RMQ_SYS_TRANS":{0:0}}})";

  Peer peer(node.start());
  CHECK(peer.topic_config("c").attributes.at("message.type") == "FIFO");
  peer.topic = "c";
  CHECK(peer.refuses(peer.from(0), Code::no_permission, "may not read topic c"));
  peer.topic = "unlisted";
  peer.create_topic();
  CHECK(peer.committed() == 1);
  node.stop();

  for (const char* copy : {".json", ".json.bak"}) {
    const std::string topics = contents_of(config + "topics" + copy);
    CHECK(contains(topics, R"("later":[1])"));
    CHECK(contains(topics, R"("newField":true)"));
    CHECK(contains(topics, "ramjetCatalogOffset"));
    CHECK(contains(contents_of(config + "subscriptionGroup" + copy), R"({"billing":{"c":4}})"));
    const std::string offsets = contents_of(config + "consumerOffset" + copy);
    CHECK(contains(offsets, "@CID_RMQ_SYS_TRANS"));
    CHECK_FALSE(contains(offsets, "deleted@"));
  }
}

TEST_CASE("a RocketMQ store that cannot be served is refused by name, and left as it is" *
          doctest::test_suite("heavy")) {
  Node node({}, "broker");
  const std::filesystem::path data = node.directory / "data";
  std::filesystem::create_directories(data / "batchconsumequeue/orders/0");
  std::ofstream(data / "batchconsumequeue/orders/0/00000000000000000000") << "entries";
  std::ofstream(data / "checkpoint") << std::string(4096, '\0');
  node.launch();
  CHECK(node.process().wait_for_exit() == 1);
  CHECK(contains(node.process().errors(), "batchconsumequeue"));
  CHECK(std::distance(std::filesystem::directory_iterator(data), {}) == 2);
}

}  // namespace
}  // namespace ramjet::test
