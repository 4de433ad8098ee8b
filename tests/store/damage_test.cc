#include <filesystem>

#include "store/checkpoint.h"
#include "store/filler.h"
#include "store/rebuild.h"
#include "tests/store/fixture.h"

namespace ramjet::test {
namespace {

using namespace std::string_literals;
using Range = StoreFixture::Range;

constexpr std::int64_t record_bytes = 107;
const Bodies five_letters{"a", "b", "c", "d", "e"};

/// Five messages in three files, and one in another topic.
Task<void> fill_with_letters(StoreFixture& log) {
  log.options.queue_file_size = 40;
  co_await log.open();
  co_await log.append(five_letters);
  co_await log.append_to({"other", 1}, {"x"});
  co_await log.close();
}

ASYNC_TEST_CASE("a queue that is missing, short or wrong is rebuilt at its first read, for good") {
  const std::vector<std::function<void(const StoreFixture&)>> harms{
      [](const StoreFixture& log) { log.remove("consumequeue"); },
      [](const StoreFixture& log) { log.remove("consumequeue/orders"); },
      [](const StoreFixture& log) { log.remove("consumequeue/orders/0/00000000000000000080"); },
      [](const StoreFixture& log) {
        std::filesystem::resize_file(log.directory / first_queue_file, 30);
      },
      [](const StoreFixture& log) { log.overwrite(first_queue_file, 20, std::string(20, '\0')); },
      // An entry that points at another sound record, and one with another tag.
      [](const StoreFixture& log) { log.overwrite(first_queue_file, 27, "\0"s); },
      [](const StoreFixture& log) { log.overwrite(first_queue_file, 39, "?"); },
  };
  for (const auto& harm : harms) {
    CAPTURE(&harm - harms.data());
    StoreFixture log;
    co_await fill_with_letters(log);
    const std::string whole = log.contents_of(first_queue_file);
    harm(log);

    for (const bool is_damaged : {true, false}) {
      co_await log.open();
      if (is_damaged) CHECK((co_await log.append({"f"})).queue_offset == 5);
      CHECK(co_await log.read_all() == Bodies{"a", "b", "c", "d", "e", "f"});
      CHECK(co_await log.read_all_of({"other", 1}) == Bodies{"x"});
      CHECK(((co_await log.store->statistics()).queues_mended > 0) == is_damaged);
      co_await log.close();
    }
    CHECK(log.contents_of(first_queue_file) == whole);
  }
}

ASYNC_TEST_CASE("a rebuilt queue has nothing of a dropped topic with its name") {
  for (const char* lost : {"consumequeue", "ramjet/checkpoint"}) {
    StoreFixture log;
    co_await fill_with_letters(log);
    co_await log.open();
    co_await log.drop("orders");
    co_await log.drop("other");
    co_await log.append({"new"});
    co_await log.close();
    log.remove(lost);

    co_await log.open();
    CHECK(co_await log.read_all() == Bodies{"new"});
    CHECK(co_await log.range_of({"other", 1}) == Range{0, 0});
    co_await log.close();
  }
}

ASYNC_TEST_CASE("a checkpoint that is missing or damaged is rebuilt, after a stop or a crash") {
  for (const bool crashes : {false, true}) {
    StoreFixture log;
    co_await fill_with_letters(log);
    co_await log.open();
    co_await log.append({"f"});
    crashes ? co_await log.crash() : co_await log.close();
    crashes ? log.overwrite("ramjet/checkpoint", 10, "?") : log.remove("ramjet");

    co_await log.open();
    CHECK(co_await log.read_all() == Bodies{"a", "b", "c", "d", "e", "f"});
    CHECK((co_await log.append_to({"other", 1}, {"y"})).queue_offset == 1);
    CHECK((co_await log.store->statistics()).queues_mended == 0);
    co_await log.close();
  }
}

ASYNC_TEST_CASE("with no checkpoint or mark, the queues show that a flaw is not the log's end") {
  StoreFixture log;
  co_await fill_with_letters(log);
  log.remove("ramjet");
  log.overwrite("abort", 0, "");
  log.overwrite(first_segment, record_bytes, std::string(record_bytes, '\0'));
  const std::string before = log.contents_of(first_segment);
  CHECK(fails_with(co_await log.try_open(), "byte 107 of " + log.directory / first_segment));
  CHECK((log.contents_of(first_segment) == before));
}

ASYNC_TEST_CASE("a synced mark whose file has grown still guards the log") {
  StoreFixture log;
  co_await fill_with_letters(log);
  log.overwrite("ramjet/synced", 0, std::string(100, '?'));
  co_await log.open();
  const Run synced = co_await log.append({"f"});
  REQUIRE((co_await log.store->sync()).has_value());
  const std::string mark = store::encode_mark(log.store->confirmed_end());
  co_await until([&] { return log.contents_of("ramjet/synced").starts_with(mark); });
  co_await log.crash();

  log.overwrite(first_segment, synced.log_offset + 88, "F");
  CHECK(fails_with(co_await log.try_open(), fmt::format("byte {} of", synced.log_offset)));
}

ASYNC_TEST_CASE("a queue that cannot be rebuilt names the damage in the log, and others serve on") {
  StoreFixture log;
  co_await fill_with_letters(log);
  log.remove("consumequeue/orders");
  log.overwrite(first_segment, record_bytes + 88, "B");

  co_await log.open();
  CHECK(fails_with(co_await log.store->entries_of(co_await log.id_of({}), 0, 1), "byte 107 of"));
  CHECK(co_await log.read_all_of({"other", 1}) == Bodies{"x"});
  co_await log.close();
}

ASYNC_TEST_CASE("the offsets of messages under a filler are void, and are not used again") {
  StoreFixture log;
  co_await fill_with_letters(log);
  for (const std::int64_t lost : {1, 4}) {
    const std::int64_t offset = lost * record_bytes;
    log.overwrite(first_segment, offset, store::encode_filler(offset, record_bytes, 0));
  }
  const store::Layout layout(log.options.dir, log.options.segment_size,
                             log.options.queue_file_size);
  REQUIRE((co_await store::ask_for_rebuild(log.disk, layout)).has_value());

  for (const char* lost : {"nothing", "consumequeue", "ramjet/checkpoint"}) {
    log.remove(lost);
    co_await log.open();
    const Bodies bodies = co_await log.read_all();
    CHECK(bodies == Bodies{"a", "void", "c", "d", "void"});
    co_await log.close();
  }
}

}  // namespace
}  // namespace ramjet::test
