#include "broker/migration/obstacles.h"

#include <absl/strings/str_join.h>
#include <doctest/doctest.h>

#include <filesystem>
#include <map>

#include "tests/support/machine.h"
#include "tests/support/text.h"

namespace ramjet::broker {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;

const std::string first_file = "00000000000000000000";
const std::string second_segment = "commitlog/00000000000001048576";

std::string topics_with(const std::string& attributes) {
  return R"({"topicConfigTable":{"T":{"attributes":{)" + attributes + "}}}}";
}

/// The files that RocketMQ 5.5.0 leaves when all its features are at their defaults.
struct JavaStore {
  JavaStore() {
    options.store.dir = directory.path();
    options.store.segment_size = 1_MiB;
    put("checkpoint", 4096);
    put("commitlog/" + first_file, 1_MiB);
    put(second_segment, 1_MiB);
    put("consumequeue/T/5/" + first_file, 6'000'000);
    put("compaction/position-checkpoint", 39);
    put("rocksdbstore/CURRENT", 16);
    put("rocksdbstore/000004.log", 0);
    write("config/topics.json", topics_with(R"("queue.type":"SimpleCQ")"));
  }

  void write(const std::string& path, const std::string& text) const {
    test::write_file(directory / path, text);
  }

  void put(const std::string& path, std::uintmax_t size) const {
    write(path, "");
    fs::resize_file(directory / path, size);
  }

  void remove(const std::string& path) const { fs::remove_all(directory / path); }

  std::map<fs::path, fs::file_time_type> snapshot() const {
    std::map<fs::path, fs::file_time_type> times;
    for (const auto& entry : fs::recursive_directory_iterator(directory.path())) {
      times[entry.path()] = entry.last_write_time();
    }
    return times;
  }

  /// One a line.
  Task<doctest::String> obstacles() const {
    const auto before = snapshot();
    const auto found = co_await find_obstacles(host_disk(), options);
    CHECK(snapshot() == before);
    co_return (found ? absl::StrJoin(*found, "\n") : "failed: " + found.error().message).c_str();
  }

  test::ScratchDirectory directory;
  Options options;
};

ASYNC_TEST_CASE("an ordinary store has no obstacles, even as RocketMQ changes it") {
  const JavaStore store;
  CHECK(co_await store.obstacles() == "");
  store.put("commitlog/00000000000002097152", 0);
  store.put("consumequeue/A/0/" + first_file, 0);
  store.put("consumequeue/CURRENT/0/" + first_file, 6'000'000);
  store.put("kvStore/000004.log", 0);
  store.write("config/topicQueueMapping.json", R"({"topicQueueMappingInfoMap":{}})");
  store.write("config/topics.json.bak", topics_with(""));
  store.write("config/topics.json", R"({"topicConf)");
  CHECK(co_await store.obstacles() == "");
}

ASYNC_TEST_CASE("a store that is Ramjet's, or absent, is not looked into") {
  JavaStore store;
  store.put("epochFileCheckpoint", 1);
  store.remove("checkpoint");
  CHECK(co_await store.obstacles() == Contains("controller mode"));
  store.put("ramjet/checkpoint", 1);
  CHECK(co_await store.obstacles() == "");
  store.options.store.dir += "/absent";
  CHECK(co_await store.obstacles() == "");
}

ASYNC_TEST_CASE("each variant is named by its files, and all of them at once") {
  const JavaStore all;
  const std::map<std::string, std::string> variants{
      {"dledger-n0/currterm", "a DLedger log (dledger-n0)"},
      {"consumequeue/000010.sst", "ConsumeQueues in RocksDB (consumequeue)"},
      {"config/topics/000004.log", "topics, groups or offsets in RocksDB (config/topics)"},
      {"rocksdbstore/000004.log", "timers, transactions or a key index in RocksDB"},
      {"kvStore/000009.sst", "POP's unacknowledged messages"},
      {"config/users/000009.sst", "users or ACLs"},
      {"batchconsumequeue/B/0/" + first_file, "batch queues"},
      {"compaction/compactionLog/C/0/" + first_file, "compacted topics"},
      {"config/tieredStoreMetadata.json", "a tiered store"},
      {"consumequeue/%LMQ%a/0/" + first_file, "light queues or lite topics (consumequeue/%LMQ%a)"},
      {"consumequeue/%RETRY%g+t/0/" + first_file, "does not allow (consumequeue/%RETRY%g+t)"},
      {"brokerIdentity", "controller mode"}};
  for (const auto& [path, name] : variants) {
    const JavaStore one;
    one.put(path, 1);
    all.put(path, 1);
    const doctest::String found = co_await one.obstacles();
    CHECK(found == Contains(name.c_str()));
    CHECK(found != Contains("\n"));
  }
  const doctest::String found = co_await all.obstacles();
  for (const auto& [path, name] : variants) CHECK(found == Contains(name.c_str()));
}

ASYNC_TEST_CASE("RocketMQ's users are no obstacle once they are imported and enforced") {
  JavaStore store;
  store.put("config/users/000009.sst", 1);
  store.options.access.import = "users.json";
  CHECK(co_await store.obstacles() == Contains("ramjet user export"));
  store.options.access.enabled = true;
  CHECK(co_await store.obstacles() == "");
}

ASYNC_TEST_CASE("a topic of a kind that Ramjet lacks is named before it has any message") {
  const JavaStore store;
  store.write("config/topics.json", topics_with(R"("queue.type":"BatchCQ","message.type":"LITE",)"
                                                R"("cleanup.policy":"COMPACTION")"));
  store.write("config/topicQueueMapping.json",
              R"({"topicQueueMappingInfoMap":{"S":{"hostedQueues":{0:[]}},"U":{},"V":{},"W":{}}})");
  const doctest::String found = co_await store.obstacles();
  for (const char* name : {"batch queues (topic T with queue.type=BatchCQ)", "compacted topics",
                           "lite topics", "static topics (topic S, topic U, topic V and 1 more)"}) {
    CHECK(found == Contains(name));
  }
  store.write("config/topics.json", R"({"topicConfigTable":{"T":{"readQueueNums":65537}}})");
  CHECK(co_await store.obstacles() == Contains("over 65,536 queues (topic T)"));
}

ASYNC_TEST_CASE("a state file that would stop a start halfway is an obstacle") {
  for (const std::string name : {"topics", "subscriptionGroup", "consumerOffset", "delayOffset"}) {
    for (const char* text : {"{", ""}) {
      const JavaStore store;
      store.write("config/" + name + ".json", text);
      CHECK(co_await store.obstacles() == Contains((name + ".json is damaged").c_str()));
    }
  }
}

ASYNC_TEST_CASE("files of another size than the configured one name the setting and its value") {
  JavaStore store;
  store.options.store.queue_file_size = 5'999'990;
  CHECK(co_await store.obstacles() == "");

  store.options.store.segment_size = 1_GiB;
  store.put("consumequeue/T/5/" + first_file, 2020);
  const doctest::String found = co_await store.obstacles();
  CHECK(found == Contains("set store.segment_size (mappedFileSizeCommitLog) to 1048576"));
  CHECK(found == Contains("set store.queue_file_size (mappedFileSizeConsumeQueue) to 2020"));
}

ASYNC_TEST_CASE("the short queue files of a takeover that was cut off are no obstacle") {
  const JavaStore store;
  store.put("ramjet/synced", 1);
  store.put("consumequeue/T/5/" + first_file, 40);
  CHECK(co_await store.obstacles() == "");
}

ASYNC_TEST_CASE("a log that lies elsewhere, in part or in whole, is an obstacle") {
  const JavaStore store;
  store.remove(second_segment);
  store.put("commitlog/00000000000002097152", 1_MiB);
  CHECK(co_await store.obstacles() == Contains("lacks the file after 00000000000000000000"));
  store.remove("commitlog");
  CHECK(co_await store.obstacles() == Contains("commitlog/ is empty"));
}

ASYNC_TEST_CASE("a store that cannot be read is an error, and not free of obstacles") {
  const JavaStore store;
  store.remove("config/topics.json");
  store.put("config/topics.json/entry", 1);
  CHECK(co_await store.obstacles() == Contains("failed: cannot read"));
}

}  // namespace
}  // namespace ramjet::broker
