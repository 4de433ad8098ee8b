#include <random>

#include "runtime/cross_core.h"
#include "store/replicated_log.h"
#include "tests/store/fixture.h"

namespace ramjet::test {
namespace {

using store::LogOffset;
using store::ReplicatedLog;
using Range = StoreFixture::Range;

/// A store whose replicated log can be called from the test's core.
struct Member : StoreFixture {
  Member(bool follows, bool waits_for_replicas) {
    options.follows = follows;
    options.waits_for_replicas = waits_for_replicas;
    options.queue_file_size = 80;
  }

  template <typename Method, typename... Args>
  [[clang::coro_wrapper]] auto call(Method method, Args... args) {
    return call_on(store::writer_core(), store->replicated_log(), method, std::move(args)...);
  }

  Task<LogOffset> end() { co_return co_await call(&ReplicatedLog::end); }

  Task<Result<void>> take(LogOffset offset, std::string_view bytes) {
    co_return co_await call(&ReplicatedLog::take, offset, std::span(&bytes, 1));
  }

  /// In pieces of seeded sizes, up to `largest`.
  Task<void> copy(Member& master, std::size_t largest = 200_KiB) {
    std::minstd_rand random(largest);
    for (LogOffset next = co_await end(); next < co_await master.end();) {
      const auto bytes = co_await master.call(&ReplicatedLog::read, next, 1 + random() % largest);
      REQUIRE(bytes);
      REQUIRE(co_await take(next, bytes->view()));
      next += std::ssize(*bytes);
    }
    REQUIRE(co_await call(&ReplicatedLog::finish_taking));
  }

  Task<void> confirm_all() {
    const LogOffset all = co_await end();
    co_await call(&ReplicatedLog::confirm, all);
    co_await until([&] { return store->confirmed_end() == all; });
  }

  /// Takes a record as RocketMQ might have written it.
  Task<void> take_record(store::QueueOffset queue_offset, std::string_view body) {
    const std::string_view pieces = properties;
    const protocol::NewRecord record{.topic = "orders", .body = body, .properties = {&pieces, 1}};
    std::string bytes(protocol::record_size(record), '\0');
    protocol::encode_record(bytes.data(), record);
    const LogOffset offset = co_await end();
    protocol::stamp(bytes.data(), queue_offset, offset, wall_time_ms());
    REQUIRE(co_await take(offset, bytes));
    co_await confirm_all();
  }
};

struct Master : Member {
  Master() : Member(false, false) {}
};
struct Slave : Member {
  Slave() : Member(true, false) {}
};
struct Elected : Member {
  Elected() : Member(true, true) {}
};

Task<void> append_later(Member* member, std::string body, std::optional<Run>* outcome) {
  *outcome = co_await member->append({std::move(body)});
}

ASYNC_TEST_CASE("a follower takes a log cut anywhere, and has the same files and queues") {
  for (const std::size_t largest : {std::size_t{9}, 300_KiB}) {
    Master master;
    Slave slave;
    slave.options.flush = largest > 9 ? store::Flush::sync : store::Flush::async;
    co_await master.open();
    co_await slave.open();
    co_await master.append({"dropped"});
    co_await master.drop("orders");
    for (int i = 0; i < 9; ++i) co_await master.append({std::string(largest, 'a'), "b"});

    co_await slave.copy(master, largest);
    co_await slave.confirm_all();
    CHECK(co_await slave.read_all() == co_await master.read_all());
    CHECK(slave.contents_of(first_segment) == master.contents_of(first_segment));
    CHECK((co_await slave.append({"own"})).outcome == Outcome::failed);

    co_await slave.crash();
    slave.options.follows = false;
    co_await slave.open();
    CHECK((co_await slave.append({"own"})).queue_offset == 18);
    CHECK(!slave.has("ramjet/confirmed"));
    co_await slave.close();
    co_await master.close();
  }
}

ASYNC_TEST_CASE("a follower takes the blank that the longest batch can leave") {
  Slave slave;
  slave.options.segment_size = store::max_run_bytes;
  co_await slave.open();
  std::string blank(store::max_run_bytes, '\0');
  store_big_endian(store_big_endian(blank.data(), static_cast<std::int32_t>(blank.size())),
                   protocol::blank_magic);
  REQUIRE(co_await slave.take(0, blank));
  co_await slave.take_record(0, "next");
  CHECK(co_await slave.read_all() == Bodies{"next"});
  co_await slave.close();
}

ASYNC_TEST_CASE("a follower cuts the record in which RocketMQ's slave was stopped") {
  Master store;
  store.properties = "TAGS\x01red\x02KEYS\x01unfinished\x02";
  co_await store.open();
  co_await store.append({"whole"});
  co_await store.append_to({"other"}, {"torn"});
  const LogOffset end = co_await store.end();
  REQUIRE(co_await store.store->close_for_rocketmq());
  store.overwrite(first_segment, end - 5, std::string(5, '\0'));
  store.remove("consumequeue/other");

  store.options.follows = true;
  co_await store.open();
  CHECK(co_await store.read_all() == Bodies{"whole"});
  CHECK((co_await store.read_all_of({"other"})).empty());
  co_await store.close();
}

ASYNC_TEST_CASE("a follower refuses bytes that are not its log's, and keeps those before them") {
  Master master;
  Slave slave;
  co_await master.open();
  co_await slave.open();
  co_await master.append({"sound"});
  const LogOffset second = (co_await master.append({"flawed"})).log_offset;
  std::string bytes((co_await master.call(&ReplicatedLog::read, 0, 1_MiB))->view());
  bytes[bytes.find("flawed")] = 'c';

  CHECK(fails_with(co_await slave.take(0, bytes), "checksum"));
  CHECK(co_await slave.end() == second);
  CHECK(fails_with(co_await slave.take(second + 1, "x"), "the log here goes on at"));
  CHECK(fails_with(co_await slave.take(second, bytes), "another offset"));
  CHECK(fails_with(co_await slave.take(second, "GET / HTTP/1.1"), "no record starts there"));
  Buffer blank;
  blank.append_big_endian(std::int32_t{4096});
  blank.append_big_endian(protocol::blank_magic);
  CHECK(fails_with(co_await slave.take(second, blank.view()), "store.segment_size"));

  co_await slave.copy(master);
  co_await slave.confirm_all();
  CHECK(co_await slave.read_all() == Bodies{"sound", "flawed"});
  co_await slave.close();
  co_await master.close();
}

ASYNC_TEST_CASE("what is not confirmed stays unseen through any start, and can be cut for good") {
  Master master;
  Elected replica;
  co_await master.open();
  co_await replica.open();
  co_await master.append({"kept"});
  co_await replica.copy(master);
  co_await replica.confirm_all();
  const LogOffset fork = co_await replica.end();
  for (int i = 0; i < 5; ++i) co_await master.append({std::string(300_KiB, 'x')});
  co_await replica.copy(master);
  REQUIRE(co_await replica.store->sync());

  for (const std::string lost : {"nothing", "ramjet/checkpoint", "consumequeue"}) {
    CAPTURE(lost);
    lost == "nothing" ? co_await replica.crash() : co_await replica.close();
    replica.remove(lost);
    co_await replica.open();
    CHECK(co_await replica.read_all() == Bodies{"kept"});
    CHECK(co_await replica.end() == co_await master.end());
  }

  CHECK(fails_with(co_await replica.call(&ReplicatedLog::truncate, 0), "it is confirmed up to"));
  REQUIRE(co_await replica.call(&ReplicatedLog::truncate, fork));
  co_await replica.crash();
  co_await replica.open();
  CHECK(co_await replica.end() == fork);
  co_await replica.take_record(1, "other");
  CHECK(co_await replica.read_all() == Bodies{"kept", "other"});
  co_await replica.close();
  co_await master.close();
}

Task<void> start_append(Elected& member, Gate& appending, std::optional<Run>& run,
                        std::string body) {
  run.reset();
  const LogOffset before = co_await member.end();
  appending.spawn(append_later(&member, std::move(body), &run));
  while (co_await member.end() == before) co_await next_turn();
  CHECK(!run);
}

ASYNC_TEST_CASE("a leader's appends wait for replicas, and an abandoned one may yet be confirmed") {
  Elected member;
  co_await member.open();
  REQUIRE(co_await member.call(&ReplicatedLog::lead));
  Gate appending;
  std::optional<Run> run;

  co_await start_append(member, appending, run, "confirmed");
  CHECK((co_await member.read_all()).empty());
  co_await member.confirm_all();
  co_await appending.drain();
  CHECK(run->outcome == Outcome::stored);

  co_await start_append(member, appending, run, "abandoned");
  const Error deposed = fail(std::errc::interrupted, "deposed").value();
  co_await member.call(&ReplicatedLog::refuse_appends, deposed);
  CHECK((co_await member.append({"refused"})).outcome == Outcome::failed);
  co_await member.call(&ReplicatedLog::abandon, deposed);
  co_await appending.drain();
  CHECK(run->outcome == Outcome::failed);

  co_await member.close();
  co_await member.open();
  CHECK(co_await member.read_all() == Bodies{"confirmed"});
  co_await member.confirm_all();
  CHECK(co_await member.read_all() == Bodies{"confirmed", "abandoned"});
  co_await member.close();
}

ASYNC_TEST_CASE("a copy that starts in the middle keeps every queue's offsets") {
  Master master;
  Slave slave;
  co_await master.open();
  co_await slave.open();
  co_await master.append_to({"idle"}, {"x", "y"});
  for (int i = 0; i < 10; ++i) co_await master.append({std::string(300_KiB, 'a')});
  REQUIRE(co_await master.store->expire_below(2_MiB));

  CHECK(fails_with(co_await slave.call(&ReplicatedLog::start_at, 3000), "store.segment_size"));
  REQUIRE(co_await slave.call(&ReplicatedLog::start_at, 2_MiB));
  co_await slave.crash();
  co_await slave.open();
  co_await slave.copy(master);
  co_await slave.confirm_all();
  CHECK(!co_await slave.call(&ReplicatedLog::start_at, 8_MiB));
  co_await slave.crash();
  co_await slave.open();
  REQUIRE(co_await slave.call(&ReplicatedLog::adopt,
                              co_await master.call(&ReplicatedLog::spent_queues)));

  for (const char* lost : {"nothing", "ramjet/checkpoint"}) {
    CAPTURE(lost);
    co_await slave.close();
    slave.remove(lost);
    co_await slave.open();
    CHECK(co_await slave.range_of({}) == Range{6, 10});
    CHECK(co_await slave.range_of({"idle"}) == Range{2, 2});
    CHECK((co_await slave.read_all()).size() == 4);
    CHECK((co_await slave.store->statistics()).queues_mended == 0);
  }
  co_await slave.close();
  co_await master.close();
}

Task<void> check_and_reopen(Slave& slave, Bodies expected) {
  for (const bool is_clean : {false, true, true}) {
    CHECK(co_await slave.read_all() == expected);
    is_clean ? co_await slave.close() : co_await slave.crash();
    co_await slave.open();
  }
}

ASYNC_TEST_CASE("a follower believes offsets that start again, go back or skip") {
  Slave slave;
  co_await slave.open();
  for (int i = 0; i < 6; ++i) co_await slave.take_record(i, "old");
  co_await slave.close();
  co_await slave.open();

  co_await slave.take_record(0, "anew");
  co_await slave.take_record(1, "replaced");
  co_await check_and_reopen(slave, {"anew", "replaced"});
  co_await slave.take_record(1, "again");
  CHECK(co_await slave.read_all() == Bodies{"anew", "again"});
  co_await slave.take_record(4, "after a gap");
  co_await check_and_reopen(slave, {"anew", "again", "void", "void", "after a gap"});
  co_await slave.close();
}

}  // namespace
}  // namespace ramjet::test
