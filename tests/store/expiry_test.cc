#include <filesystem>
#include <fstream>

#include "tests/store/fixture.h"

namespace ramjet::test {
namespace {

using Range = StoreFixture::Range;

const std::string second_segment = "commitlog/00000000000001048576";

/// One idle queue in the first segment, and ten messages of another, three to a segment.
Task<void> fill(StoreFixture& log) {
  log.options.queue_file_size = 80;
  co_await log.open();
  co_await log.append_to({"idle"}, {"x", "y"});
  for (char letter = '0'; letter <= '9'; ++letter)
    co_await log.append({std::string(300_KiB, letter)});
}

Task<void> check_two_segments_have_gone(StoreFixture& log) {
  CHECK(log.store->log_start() == 2_MiB);
  CHECK(co_await log.range_of({}) == Range{6, 10});
  CHECK(co_await log.range_of({"idle"}) == Range{2, 2});
  std::string letters;
  for (const std::string& body : co_await log.read_all()) letters += body.front();
  CHECK(letters == "6789");
  CHECK((co_await log.store->entries_of(co_await log.id_of({}), 5, 1))->empty());
}

ASYNC_TEST_CASE("expiry does not cut a segment that a backup links to, or is reading") {
  StoreFixture log;
  log.options.segment_size = 12_MiB;
  co_await log.open();
  for (int i = 0; i < 4; ++i) co_await log.append({std::string(9_MiB, 'x')});
  std::filesystem::create_hard_link(log.directory / first_segment, log.directory / "backup");
  std::ifstream being_copied(log.store->layout().segment_file(12_MiB));

  REQUIRE((co_await log.store->expire_below(36_MiB)).has_value());
  CHECK(std::filesystem::file_size(log.directory / "backup") == 12_MiB);
  CHECK(being_copied.seekg(0, std::ios::end).tellg() == 12_MiB);
  co_await log.close();
}

ASYNC_TEST_CASE("expiry raises the queues' minimums and removes files, and no loss undoes it") {
  StoreFixture log;
  co_await fill(log);
  REQUIRE((co_await log.store->expire_below(2_MiB)).has_value());
  co_await check_two_segments_have_gone(log);
  CHECK(!log.has(second_segment));
  CHECK(!log.has(first_queue_file));
  co_await log.crash();

  for (const char* lost : {"nothing", "ramjet/checkpoint", "consumequeue", "ramjet/checkpoint"}) {
    CAPTURE(lost);
    log.remove(lost);
    co_await log.open();
    co_await check_two_segments_have_gone(log);
    co_await log.close();
  }
  co_await log.open();
  CHECK((co_await log.append_to({"idle"}, {"z"})).queue_offset == 2);
  co_await log.close();
  co_await log.open();
  CHECK(co_await log.read_all_of({"idle"}) == Bodies{"z"});
  co_await log.close();
}

ASYNC_TEST_CASE("the oldest segments count as expired once they have been removed by hand") {
  for (const char* also_lost : {"nothing", "consumequeue"}) {
    StoreFixture log;
    co_await fill(log);
    co_await log.close();
    for (const std::string& path : {first_segment, second_segment, std::string(also_lost)})
      log.remove(path);
    co_await log.open();
    co_await check_two_segments_have_gone(log);
    co_await log.close();
  }
}

ASYNC_TEST_CASE("the first offset from a place in the log is found anywhere in a long queue") {
  StoreFixture log;
  co_await log.open();
  const Run run = co_await log.append(Bodies(1500, "m"));
  const auto size = static_cast<std::int64_t>(run.bytes / run.records);
  const store::QueueId queue = co_await log.id_of({});
  for (const std::int64_t offset : {0, 1, 199, 200, 201, 749, 750, 1499, 1500}) {
    CHECK(*co_await log.store->first_offset_from(queue, offset * size) == offset);
    CHECK(*co_await log.store->first_offset_from(queue, offset * size - 1) == offset);
  }
  co_await log.close();
}

ASYNC_TEST_CASE("on a full disk a store stops, starts, serves and expires, and then resumes") {
  StoreFixture log;
  co_await fill(log);
  co_await log.close();
  co_await log.open();
  co_await log.append_to({"late"}, {"unwritten entry"});
  log.disk.is_full = true;
  co_await log.close();

  co_await log.open();
  CHECK(co_await log.read_all_of({"late"}) == Bodies{"unwritten entry"});
  CHECK((co_await log.append({"refused"})).outcome == Outcome::failed);
  CHECK(log.last_failure.message.starts_with("the disk is full"));
  std::ignore = co_await log.store->expire_below(2_MiB);
  co_await check_two_segments_have_gone(log);
  CHECK(!log.has(second_segment));

  log.disk.is_full = false;
  co_await until(
      [&] { return log.has("ramjet/reserve") && !log.contents_of("ramjet/reserve").empty(); });
  while ((co_await log.append({"stored"})).outcome != Outcome::stored) co_await next_turn();
  CHECK(co_await log.range_of({}) == Range{6, 11});
  co_await log.close();
}

}  // namespace
}  // namespace ramjet::test
