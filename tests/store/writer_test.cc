#include <algorithm>

#include "protocol/tags.h"
#include "runtime/cross_core.h"
#include "tests/store/fixture.h"

namespace ramjet::test {
namespace {

using namespace std::string_literals;

Task<void> append_and_count(StoreFixture* log, std::string body, int* stored) {
  if ((co_await log->append({std::move(body)})).outcome == Outcome::stored) ++*stored;
}

Task<void> append_numbers(StoreFixture* log, CoreId core) {
  for (int number = 0; number < 50; ++number) {
    co_await call_on(core, *log, &StoreFixture::append,
                     Bodies{fmt::format("{} {:02}", core, number)});
  }
}

ASYNC_TEST_CASE("a queue's file holds RocketMQ's entries, and has its size") {
  StoreFixture log;
  co_await log.open();
  co_await log.append_to({"orders", 3}, {"one", "two"});
  co_await log.close();

  // Each record takes 91 + 3 + 6 + 9 = 0x6D bytes, and "red".hashCode() is 0x1B891.
  const std::string file = log.contents_of("consumequeue/orders/3/00000000000000000000");
  CHECK(file.size() == 6'000'000);
  CHECK(file.substr(0, 20) ==
        "\0\0\0\0\0\0\0\0"
        "\0\0\0\x6D"
        "\0\0\0\0\0\x01\xB8\x91"s);
  CHECK(file.substr(20, 20) ==
        "\0\0\0\0\0\0\0\x6D"
        "\0\0\0\x6D"
        "\0\0\0\0\0\x01\xB8\x91"s);
  CHECK(file.find_first_not_of('\0', 40) == std::string::npos);
  CHECK(log.contents_of(first_segment).size() == 1_MiB);
  CHECK(log.contents_of("lock") == "lock");
  CHECK(!log.has("abort"));
}

ASYNC_TEST_CASE("a run that does not fit starts the next segment, and a blank ends the last") {
  constexpr std::size_t overhead = 106;
  const std::string half(400_KiB, 'h');
  StoreFixture log;
  co_await log.open();
  co_await log.append({half});
  CHECK((co_await log.append({half, half})).log_offset == 1_MiB);

  // This leaves exactly the room for a blank, and the next one byte less.
  const std::string filler(1_MiB - 2 * (400_KiB + overhead) - overhead - 8, 'f');
  CHECK((co_await log.append({filler})).log_offset < 2_MiB);
  CHECK((co_await log.append({"x"})).log_offset == 2_MiB);
  CHECK((co_await log.append({std::string(1_MiB - overhead - 7, 'l')})).outcome ==
        Outcome::larger_than_segment);
  co_await log.crash();

  const std::string blank = log.contents_of(first_segment).substr(400_KiB + overhead, 8);
  CHECK(load_big_endian<std::uint32_t>(blank.data()) == 1_MiB - 400_KiB - overhead);
  CHECK(blank.substr(4) == "\xCB\xD4\x31\x94");
  co_await log.open();
  CHECK(co_await log.read_all() == Bodies{half, half, half, filler, "x"});
  co_await log.close();
}

ASYNC_TEST_CASE("appends from all cores get one order, in which each core keeps its own") {
  StoreFixture log;
  co_await log.open();
  Gate senders;
  for (CoreId core = 0; core < core_count(); ++core) senders.spawn(append_numbers(&log, core));
  co_await senders.drain();

  const Bodies bodies = co_await log.read_all();
  std::vector<int> next(core_count());
  for (const std::string& body : bodies) {
    const int core = std::stoi(body);
    CHECK(body == fmt::format("{} {:02}", core, next[core]++));
  }
  CHECK(bodies.size() == 50 * core_count());
  co_await log.close();
}

ASYNC_TEST_CASE("a long queue reads the same from memory, from its files and after a crash" *
                doctest::test_suite("long")) {
  constexpr int count = 310'000;
  StoreFixture log;
  log.options.segment_size = 8_MiB + 1;
  co_await log.open();
  Bodies all;
  for (int number = 0; number < count; ++number) all.push_back(std::to_string(number));
  for (auto first = all.begin(); first != all.end(); first += 10'000) {
    co_await log.append(Bodies(first, first + 10'000));
  }
  co_await until([&] { return log.has("consumequeue/orders/0/00000000000000000000"); });
  CHECK((co_await log.read_all() == all));

  co_await log.crash();
  co_await log.open();
  CHECK(log.has("consumequeue/orders/0/00000000000006000000"));
  CHECK((co_await log.read_all() == all));
  co_await log.close();
}

ASYNC_TEST_CASE(
    "under sync flush nobody sees a record before its sync, and later ones share the next") {
  StoreFixture log;
  log.options.flush = store::Flush::sync;
  co_await log.open();
  co_await log.append({"first"});
  const int syncs_before = log.disk.log_syncs_begun;
  log.disk.log_syncs_wait = true;

  int stored = 0;
  Gate senders;
  for (int i = 0; i < 5; ++i) {
    const int writes_before = log.disk.log_writes_ended;
    senders.spawn(append_and_count(&log, "later", &stored));
    co_await until([&] {
      return log.disk.log_writes_ended > writes_before && log.disk.log_syncs_begun > syncs_before;
    });
  }
  CHECK(co_await log.read_all() == Bodies{"first"});
  CHECK(stored == 0);

  log.disk.log_syncs_wait = false;
  co_await senders.drain();
  CHECK(stored == 5);
  CHECK(log.disk.log_syncs_begun == syncs_before + 2);
  co_await log.close();
}

ASYNC_TEST_CASE(
    "under async flush a record is acknowledged while the disk syncs, and synced unasked") {
  StoreFixture log;
  log.options.flush_interval = 1ms;
  co_await log.open();
  log.disk.log_syncs_wait = true;
  CHECK((co_await log.append({"one"})).outcome == Outcome::stored);
  CHECK((co_await log.append({"two"})).outcome == Outcome::stored);
  CHECK((co_await log.store->statistics()).synced_end == 0);

  log.disk.log_syncs_wait = false;
  const store::LogOffset end = (co_await log.store->statistics()).log_end;
  while ((co_await log.store->statistics()).synced_end < end) co_await next_turn();
  co_await log.close();
}

ASYNC_TEST_CASE("after a failed sync nothing is acknowledged, even if the disk gets well") {
  StoreFixture log;
  log.options.flush = store::Flush::sync;
  co_await log.open();
  co_await log.append({"safe"});
  log.disk.log_syncs_fail = true;
  CHECK((co_await log.append({"in doubt"})).outcome == Outcome::failed);

  log.disk.log_syncs_fail = false;
  const int syncs = log.disk.log_syncs_begun;
  CHECK((co_await log.append({"refused"})).outcome == Outcome::failed);
  CHECK(co_await log.read_all() == Bodies{"safe"});
  CHECK(fails_with(co_await log.store->close(), "cannot sync a segment"));
  CHECK(log.disk.log_syncs_begun == syncs);
  CHECK(log.failures_reported == 1);
  CHECK(log.has("abort"));
}

ASYNC_TEST_CASE("a full disk refuses appends, still serves reads, and passes") {
  const std::string small(100_KiB, 's');
  const std::string large(1000_KiB, 'l');
  StoreFixture log;
  co_await log.open();
  co_await log.append({small});
  log.disk.is_full = true;
  CHECK((co_await log.append({large})).outcome == Outcome::failed);
  CHECK(log.last_failure.code == std::errc::no_space_on_device);
  CHECK((co_await log.append({small})).outcome == Outcome::stored);
  CHECK(co_await log.read_all() == Bodies{small, small});

  log.disk.is_full = false;
  while ((co_await log.append({large})).outcome != Outcome::stored) co_await sleep_for(10ms);
  CHECK(co_await log.read_all() == Bodies{small, small, large});
  CHECK(log.failures_reported == 0);
  co_await log.close();
}

ASYNC_TEST_CASE("a dropped topic's id takes no more records, and its files go") {
  StoreFixture log;
  co_await log.open();
  co_await log.append({"old"});
  co_await log.close();
  co_await log.open();

  store::AppendBatch late;
  late.begin_run(co_await log.id_of({}));
  late.add({.topic = "orders", .body = "late"}, 0);
  co_await log.drop("orders");
  CHECK((co_await log.append({"new"})).queue_offset == 0);
  co_await log.store->append(late);
  CHECK(late.runs().front().outcome == Outcome::topic_dropped);
  co_await until([&] { return !log.has("consumequeue/orders"); });
  CHECK(co_await log.read_all() == Bodies{"new"});
  co_await log.close();
}

ASYNC_TEST_CASE("a batch may gather each queue's runs in the log, and they keep their order") {
  StoreFixture log;
  co_await log.open();
  const std::string_view properties = log.properties;
  store::AppendBatch batch;
  for (int number = 0; number < 6; ++number) {
    batch.begin_run(co_await log.id_of({"orders", number % 2}));
    batch.add({.topic = "orders",
               .queue_id = number % 2,
               .body = std::to_string(number),
               .properties = {&properties, 1}},
              protocol::tag_code("red"));
  }
  batch.gather_queues();
  co_await log.store->append(batch);

  const auto runs = batch.runs();
  for (std::size_t i = 2; i < runs.size(); ++i) {
    CHECK(runs[i].log_offset == runs[i - 2].log_offset + runs[i - 2].bytes);
  }
  CHECK(co_await log.read_all_of({"orders", 0}) == Bodies{"0", "2", "4"});
  CHECK(co_await log.read_all_of({"orders", 1}) == Bodies{"1", "3", "5"});
  co_await log.close();
}

}  // namespace
}  // namespace ramjet::test
