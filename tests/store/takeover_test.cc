#include "protocol/tags.h"
#include "store/queue_files.h"
#include "store/rocketmq_checkpoint.h"
#include "tests/store/fixture.h"

// The real RocketMQ is the judge in tests/interop. These are the stores that it leaves only after
// bad luck.

namespace ramjet::test {
namespace {

using Range = StoreFixture::Range;

/// Writes a store as RocketMQ 4.9 does: with no final separator in the properties.
struct JavaStore : StoreFixture {
  JavaStore() {
    parse_topics = [](std::string_view name) -> Result<std::vector<std::string>> {
      return std::vector{std::string(name)};
    };
    overwrite("config/topics.json", 0, "orders");
    overwrite("checkpoint", 0, std::string(4096, '\0'));
    overwrite(first_segment, 1_MiB - 1, {"", 1});
  }

  /// Yields the record's log offset.
  std::int64_t put(const Queue& queue, std::int64_t offset, std::string_view body,
                   std::int32_t sys_flag = 0) {
    const std::string_view tags = "TAGS\x01red";
    const protocol::NewRecord record{.topic = queue.topic,
                                     .queue_id = queue.index,
                                     .sys_flag = sys_flag,
                                     .body = body,
                                     .properties = {&tags, 1}};
    std::string bytes(protocol::record_size(record), '\0');
    protocol::encode_record(bytes.data(), record);
    protocol::stamp(bytes.data(), offset, end, ++clock_ms);
    overwrite(first_segment, end, bytes);
    if (sys_flag == 0) {
      Buffer entry;
      store::encode_entry(
          entry, {end, static_cast<std::int32_t>(bytes.size()), protocol::tag_code("red")});
      overwrite(fmt::format("consumequeue/{}/{}/{:020}", queue.topic, queue.index, 0), offset * 20,
                entry.view());
    }
    return std::exchange(end, end + std::ssize(bytes));
  }

  void crash_having_synced(std::int64_t time_ms) const {
    overwrite("abort", 0, "4711");
    overwrite("checkpoint", 0, store::encode_rocketmq_checkpoint(0, time_ms));
  }

  std::int64_t end = 0;
  std::int64_t clock_ms = 1000;
};

ASYNC_TEST_CASE("a takeover goes by the log, whatever RocketMQ's queues lack or have too much of") {
  JavaStore java;
  java.put({}, 0, "a");
  java.put({}, 0, "rolled back", protocol::sys_flag::transaction_rollback);
  java.put({"orders", 1}, 0, "b");
  java.put({}, 1, "c");
  const std::int64_t torn = java.put({}, 2, "torn");
  java.put({}, 3, "after the tear");
  java.overwrite(first_segment, torn + 88, "T");
  java.remove("consumequeue/orders/1");
  java.crash_having_synced(1003);

  co_await java.open();
  CHECK(!java.has("checkpoint"));
  CHECK(co_await java.read_all() == Bodies{"a", "c"});
  CHECK(co_await java.read_all_of({"orders", 1}) == Bodies{"b"});
  CHECK(java.contents_of(first_queue_file).find_first_not_of('\0', 40) == std::string::npos);
  CHECK(java.contents_of(first_segment).find_first_not_of('\0', torn) == std::string::npos);
  co_await java.close();
}

ASYNC_TEST_CASE(
    "damage in what RocketMQ had synced stops a takeover, and the store stays its own") {
  for (const bool is_clean : {true, false}) {
    JavaStore java;
    java.put({}, 0, "a");
    const std::int64_t harmed = java.put({}, 1, "b");
    java.put({}, 2, "c");
    java.overwrite(first_segment, harmed + 88, "B");
    if (!is_clean) java.crash_having_synced(java.clock_ms);
    const std::string before = java.contents_of(first_segment) + java.contents_of(first_queue_file);

    CHECK(fails_with(co_await java.try_open(), fmt::format("byte {} of", harmed)));
    CHECK((java.contents_of(first_segment) + java.contents_of(first_queue_file) == before));
    CHECK(java.has("checkpoint"));
    CHECK(java.has("abort") != is_clean);
  }
}

ASYNC_TEST_CASE("a stale record that RocketMQ left past its log's end stays dead") {
  JavaStore java;
  for (const std::int64_t offset : {0, 1, 2}) java.put({}, offset, "old");
  java.end /= 3;
  java.remove("consumequeue");
  java.put({"orders", 1}, 0, "new");

  co_await java.open();
  CHECK(co_await java.read_all() == Bodies{"old"});
  CHECK(co_await java.read_all_of({"orders", 1}) == Bodies{"new"});
  co_await java.close();
}

ASYNC_TEST_CASE(
    "of offsets that RocketMQ reused the later message wins, and skipped ones are void") {
  JavaStore java;
  for (const std::int64_t offset : {0, 1, 2}) java.put({}, offset, "first");
  for (const std::int64_t offset : {1, 2, 4}) java.put({}, offset, "again");
  for (const char* lost : {"nothing", "consumequeue"}) {
    java.remove(lost);
    co_await java.open();
    CHECK(co_await java.read_all() == Bodies{"first", "again", "again", "void", "again"});
    co_await java.close();
  }
}

ASYNC_TEST_CASE("topics that RocketMQ deleted stay deleted, also where it created them again") {
  JavaStore java;
  java.put({"gone"}, 0, "old");
  for (const std::int64_t offset : {0, 1}) java.put({}, offset, "old");
  java.put({"orders", 1}, 0, "old");
  java.remove("consumequeue");
  java.put({}, 0, "new");

  for (const char* lost : {"nothing", "consumequeue"}) {
    java.remove(lost);
    co_await java.open();
    CHECK(co_await java.read_all() == Bodies{"new"});
    CHECK(co_await java.range_of({"orders", 1}) == Range{0, 0});
    CHECK(co_await java.range_of({"gone"}) == Range{0, 0});
    co_await java.close();
  }
}

ASYNC_TEST_CASE(
    "a hand-back leaves whole files with no zeros before a queue's end, and comes back") {
  StoreFixture log;
  log.options.queue_file_size = 200;
  co_await log.open();
  co_await log.append_to({"idle"}, {"x", "y"});
  for (int i = 0; i < 3; ++i) co_await log.append({std::string(600_KiB, 'm')});
  REQUIRE((co_await log.store->expire_below(2_MiB)).has_value());
  co_await log.close();
  log.remove("consumequeue");

  co_await log.open();
  REQUIRE((co_await log.store->close_for_rocketmq()).has_value());
  log.store.reset();
  CHECK(log.contents_of("checkpoint").size() == 4096);
  CHECK(!log.has("abort"));
  const std::string entries = log.contents_of(first_queue_file);
  CHECK(entries.size() == 200);
  CHECK(store::decode_entry(&entries[20]) == store::QueueEntry{0, INT32_MAX, 0});
  CHECK(store::decode_entry(&entries[40]).log_offset == 2_MiB);

  co_await log.open();
  CHECK(co_await log.range_of({}) == Range{2, 3});
  CHECK(co_await log.range_of({"idle"}) == Range{2, 2});
  co_await log.close();
}

}  // namespace
}  // namespace ramjet::test
