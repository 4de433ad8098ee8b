#include <filesystem>

#include "protocol/properties.h"
#include "store/checkpoint.h"
#include "store/checksum.h"
#include "tests/store/fixture.h"

namespace ramjet::test {
namespace {

using namespace std::string_literals;

/// Stores "kept" and "torn", crashes, damages the second, and expects only the first.
Task<void> check_tear(std::string properties, std::int64_t position, std::string bytes) {
  CAPTURE(position);
  StoreFixture log;
  log.properties = std::move(properties);
  co_await log.open();
  co_await log.append({"kept"});
  const Run torn = co_await log.append({"torn"});
  co_await log.crash();
  log.forget_synced_mark();
  log.overwrite(first_segment, torn.log_offset + position, bytes);

  co_await log.open();
  CHECK(co_await log.read_all() == Bodies{"kept"});
  CHECK((co_await log.append({"next"})).log_offset == torn.log_offset);
  co_await log.close();
}

ASYNC_TEST_CASE("recovery drops a torn last record and keeps the ones before it") {
  constexpr std::int64_t size = 110;
  for (const std::int64_t kept_bytes : {0, 4, 8, 30, 84, 90, 95, 100, 109}) {
    co_await check_tear("TAGS\x01red\x02", kept_bytes, std::string(size - kept_bytes, '\0'));
  }
}

ASYNC_TEST_CASE("recovery sees damage that the body's checksum does not cover") {
  std::string properties = "TAGS\x01red\x02";
  protocol::append_property(properties, "LONG", std::string(2000, 'v'));
  co_await check_tear(properties, 20, "\0\0\0\0\0\0\0\x07"s);  // Its queue offset.
  co_await check_tear(properties, 28, "\0\0\0\0\0\0\0\x07"s);  // Its log offset.
  co_await check_tear(properties, 93, "../..");                // Its topic.
  co_await check_tear(properties, 600, std::string(512, '\0'));
}

ASYNC_TEST_CASE("records that follow a hole do not come back to life") {
  const std::string large(600_KiB, 'g');
  StoreFixture log;
  co_await log.open();
  co_await log.append({"kept"});
  const Run lost = co_await log.append({"lost"});
  co_await log.append({"gone"});
  co_await log.append({large});
  co_await log.append({large});
  co_await log.crash();
  log.forget_synced_mark();
  log.overwrite(first_segment, lost.log_offset, std::string(lost.bytes, '\0'));

  co_await log.open();
  CHECK(!log.has("commitlog/00000000000001048576"));
  co_await log.append({"anew"});
  co_await log.crash();
  co_await log.open();
  CHECK(co_await log.read_all() == Bodies{"kept", "anew"});
  co_await log.close();
}

ASYNC_TEST_CASE("damage below the synced mark is reported with its place, and nothing is cut") {
  StoreFixture log;
  log.options.flush = store::Flush::sync;
  co_await log.open();
  co_await log.append({"good", "harm", "more"});
  co_await until([&] { return !log.contents_of("ramjet/synced").empty(); });
  co_await log.crash();
  log.overwrite(first_segment, 110 + 88, "H");

  const std::string before = log.contents_of(first_segment);
  CHECK(fails_with(co_await log.try_open(), "byte 110 of " + log.directory / first_segment));
  CHECK((log.contents_of(first_segment) == before));

  log.overwrite(first_segment, 110 + 88, "h");
  co_await log.open();
  CHECK(co_await log.read_all() == Bodies{"good", "harm", "more"});
  co_await log.close();
}

ASYNC_TEST_CASE("a crash while the tail is being cut leaves a store that opens") {
  StoreFixture log;
  co_await log.open();
  const Run only = co_await log.append({"kept"});
  co_await log.crash();
  std::filesystem::resize_file(log.directory / first_segment, only.bytes);

  co_await log.open();
  CHECK(co_await log.read_all() == Bodies{"kept"});
  CHECK(log.contents_of(first_segment).size() == 1_MiB);
  co_await log.close();
}

ASYNC_TEST_CASE("queues go on from the checkpoint after a clean stop, and after a crash") {
  StoreFixture log;
  co_await log.open();
  co_await log.append({"a"});
  co_await log.append_to({"idle", 2}, {"only"});
  co_await log.close();
  co_await log.open();
  CHECK((co_await log.append({"b"})).queue_offset == 1);
  co_await log.crash();
  co_await log.open();
  CHECK((co_await log.append({"c"})).queue_offset == 2);
  CHECK(co_await log.read_all() == Bodies{"a", "b", "c"});
  CHECK(co_await log.read_all_of({"idle", 2}) == Bodies{"only"});
  co_await log.close();
}

ASYNC_TEST_CASE("a dropped topic stays dropped on replay, and its successor is whole") {
  StoreFixture log;
  co_await log.open();
  co_await log.append({"checkpointed"});
  co_await log.append_to({"orders", 1}, {"checkpointed"});
  co_await log.close();
  co_await log.open();
  co_await log.append({"replayed"});
  co_await log.drop("orders");
  co_await log.append({"new"});
  co_await log.crash();

  for (int start = 0; start < 2; ++start) {
    co_await log.open();
    CHECK(co_await log.read_all() == Bodies{"new"});
    CHECK((co_await log.read_all_of({"orders", 1})).empty());
    CHECK(!log.has("consumequeue/orders/1"));
    co_await log.close();
  }
}

ASYNC_TEST_CASE("a store that is in use is refused and left alone") {
  StoreFixture log;
  co_await log.open();
  co_await log.append({"mine"});
  CHECK(fails_with(co_await log.try_open(), "is locked"));
  CHECK(log.has("abort"));
  CHECK(co_await log.read_all() == Bodies{"mine"});
  co_await log.close();
}

ASYNC_TEST_CASE("a store that cannot be served is refused with the cause") {
  StoreFixture log;
  co_await log.open();
  co_await log.append({"one"});
  co_await log.close();
  const std::string checkpoint = log.contents_of("ramjet/checkpoint");

  log.options.segment_size = 2_MiB;
  CHECK(fails_with(co_await log.try_open(), "store.segment_size"));
  log.options.segment_size = 1_MiB;

  log.options.queue_file_size = 2000;
  CHECK(fails_with(co_await log.try_open(), "store.queue_file_size"));
  log.options.queue_file_size = store::Options().queue_file_size;

  log.remove("ramjet/checkpoint");
  log.options.segment_size = 512_KiB;
  CHECK(fails_with(co_await log.try_open(), "store.segment_size"));
  log.options.segment_size = 1_MiB;

  log.overwrite("ramjet/checkpoint", 0, store::with_checksum(Buffer("\0\0\0\x63 and more"s)));
  CHECK(fails_with(co_await log.try_open(), "format version 99"));
  log.overwrite("ramjet/checkpoint", 0, checkpoint);

  co_await log.open();
  CHECK(co_await log.read_all() == Bodies{"one"});
  co_await log.close();
  log.remove(first_segment);
  CHECK(fails_with(co_await log.try_open(), "the log is damaged"));
  log.remove("ramjet");
  CHECK(fails_with(co_await log.try_open(), "has queues, but"));
  CHECK(log.has(first_queue_file));
}

}  // namespace
}  // namespace ramjet::test
