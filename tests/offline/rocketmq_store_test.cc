// The store commands on a store that comes from RocketMQ, or goes back to it.

#include <doctest/doctest.h>

#include <filesystem>

#include "store/offline/lock.h"
#include "tests/offline/specimen.h"
#include "tests/support/text.h"

namespace ramjet::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("a repair makes a store of RocketMQ's fit for takeover") {
  Specimen store(60);
  store.give_to_rocketmq();
  std::set<std::size_t> lost;
  SUBCASE("stopped cleanly") {
    lost = {10, 59};
    for (const std::size_t message : lost) store.flip(store.place(message) + body_field);
  }
  SUBCASE("killed") {
    write_file(store.path("abort"), "");
    lost = {10};
    store.overwrite(store.place(10), std::string(4096, '\0'));
  }
  SUBCASE("with a segment missing") {
    fs::remove(store.segment(Specimen::segment_bytes));
    lost = store.messages_in(Specimen::segment_bytes, 2 * Specimen::segment_bytes);
  }
  store.node.launch();
  CHECK(store.node.process().wait_for_exit() != 0);
  store.check_repair_loses(lost);
}

TEST_CASE("a repair sees to a topic of RocketMQ's own that is unlisted and has no folder") {
  Specimen store;
  Peer producer = store.peer();
  producer.topic = "app_sys_notes";
  producer.create_topic(1);
  const std::string body = "note";
  const std::int64_t first = producer.send(producer.message(body)).log_offset;
  const std::int64_t second = producer.send(producer.message(body)).log_offset;
  store.send("after the damage");
  store.node.stop();
  store.give_to_rocketmq();

  // The topic follows the body and its own length of one byte, and no checksum covers it.
  for (const std::int64_t place : {first, second}) {
    const std::int64_t topic = place + body_field + std::ssize(body) + 1;
    REQUIRE(store.log_bytes(topic, topic + std::ssize(producer.topic)) == producer.topic);
    store.overwrite(topic, "rmq_sys_");
  }
  fs::remove_all(store.path("consumequeue/" + producer.topic));
  store.flip(second + queue_offset_field);

  store.node.launch();
  CHECK(store.node.process().wait_for_exit() != 0);
  const std::string damage = store.only_finding("damage", 5);
  CHECK(number(damage, "log_offset") == second);
  CHECK(contains(damage, "impossibly high"));
  store.check_repair_loses({});
}

TEST_CASE("the size of a lone short segment is asked for, and never guessed") {
  Specimen store(10);
  store.give_to_rocketmq();
  fs::resize_file(store.segment(0), store.place(8));
  const Finished refused = store.run("repair", {"--yes"});
  CHECK(refused.status == 1);
  CHECK(contains(refused.errors, "--segment-size"));
  CHECK(store.run("repair", {"--yes", "--segment-size=1MiB"}).status == 0);
  store.check_serves_all_but({8, 9});
}

TEST_CASE("a store that a start would refuse is neither called sound nor repaired") {
  const Specimen store(4);
  store.give_to_rocketmq();
  write_file(store.path("consumequeue/000010.sst"), "");
  CHECK(contains(store.only_finding("variant", 5), "ConsumeQueues in RocksDB"));

  store.flip(store.place(1) + body_field);
  const auto before = store.snapshot();
  CHECK(store.run("repair", {"--yes"}).status == 5);
  CHECK((store.snapshot() == before));
}

TEST_CASE("a broker that RocketMQ has named after its host is taken over") {
  Specimen store(2);
  store.give_to_rocketmq();
  write_file(store.path("config/topics.json"),
             R"({"topicConfigTable":{"mq1.example.com":{},"orders":{"perm":6,)"
             R"("readQueueNums":2,"writeQueueNums":2}}})");
  store.check_serves_all_but({});
}

TEST_CASE("a hand-back does not call a store RocketMQ's while it is in use or half repaired") {
  Specimen store(30);
  store.give_to_rocketmq();
  {
    const auto takeover = store::offline::lock_store(store.root, store::offline::Access::write);
    REQUIRE(takeover);
    CHECK(store.run("hand-back").status == 6);
  }
  CHECK(contains(store.run("hand-back").output, "RocketMQ's already"));

  store.flip(store.place(10) + body_field);
  REQUIRE(store.run("repair", {"--yes"}).status == 0);
  const Finished refused = store.run("hand-back");
  CHECK(refused.status == 1);
  CHECK(contains(refused.errors, "start Ramjet on it once"));
  store.check_serves_all_but({10});
  CHECK(contains(store.run("hand-back").output, "RocketMQ can now start"));
}

TEST_CASE("a log that RocketMQ would cut short is not handed back until it is repaired") {
  Specimen store(60);
  store.flip(store.place(55) + body_field);
  const Finished refused = store.run("hand-back");
  CHECK(refused.status == 5);
  CHECK(contains(refused.errors, store.segment(store.place(55))));
  CHECK(!fs::exists(store.path("checkpoint")));

  REQUIRE(store.run("repair", {"--yes"}).status == 0);
  CHECK(contains(store.run("hand-back").output, "RocketMQ can now start"));
  store.check_serves_all_but({55});
}

}  // namespace
}  // namespace ramjet::test
