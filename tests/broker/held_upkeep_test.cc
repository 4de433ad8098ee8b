// Held messages must outlast their segments, the files that track them, and a hand-back.

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "tests/broker/held.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

namespace fs = std::filesystem;

constexpr std::int32_t bulk_queue = 2;

/// Holds one message of each kind and fate, and at the end checks what came of them.
struct Keeper : Holder {
  Keeper()
      : Holder({{"store.delay_levels", "20ms 40ms 60ms 80ms 100ms 2s"},
                {"store.segment_size", "1MiB"},
                {"store.clean_interval", "10ms"}}) {}

  void hold_each_kind() {
    open = send_half("late commit", {"UNIQ_KEY", "H1"});
    send_with("level", {"DELAY", "6"});
    due_ms = wall_time_ms() + 2000;
    const std::string due = std::to_string(due_ms);
    send_with("timer", {"TIMER_DELIVER_MS", due});
    const Receipt recalled = send_with("recalled", {"UNIQ_KEY", "R1", "TIMER_DELIVER_MS", due}, 1);
    was_recalled = recall(recalled) == Code::success;
    send_with("in a year", {"UNIQ_KEY", "F1", "TIMER_DELAY_SEC", "31536000"}, 1);
  }

  void settle_each_kind() {
    committed = send_half("commit", {"UNIQ_KEY", "H2"});
    rolled_back = send_half("rollback", {"UNIQ_KEY", "H3"});
    REQUIRE(end(*committed, Answer::commit) == Code::success);
    REQUIRE(end(*rolled_back, Answer::rollback) == Code::success);
    send_with("short level", {"DELAY", "1"});
    send_with("short timer", {"TIMER_DELAY_MS", "1"});
    outwait();
  }

  void audit() {
    CHECK(end(*committed, Answer::commit) == Code::system_error);
    CHECK(end(*rolled_back, Answer::commit) == Code::system_error);
    CHECK(end(*open, Answer::commit) == Code::success);
    CHECK(end(*open, Answer::commit) == Code::system_error);
    outwait(due_ms + 1);
    const Pulled pulled = await(0);
    Strings bodies = pulled.bodies();
    std::ranges::sort(bodies);
    CHECK(bodies ==
          Strings{"commit", "late commit", "level", "short level", "short timer", "timer"});
    for (const protocol::RecordView& record : pulled.records) {
      if (record.body == "timer") CHECK(record.store_time_ms >= due_ms);
    }
    if (was_recalled) CHECK(max_offset(1) == 0);
  }

  void flood() {
    const std::string body(100_KiB, 'x');
    for (int i = 0; i < 50; ++i) send(message(body, bulk_queue));
  }

  Finished hand_back() const {
    return run_program({.arguments = {"store", "hand-back", store, "--json", "--set",
                                      "store.delay_levels=20ms 40ms 60ms 80ms 100ms 2s"}});
  }

  const fs::path store = node().directory / "data";
  std::optional<Receipt> open, committed, rolled_back;
  std::int64_t due_ms = 0;
  bool was_recalled = false;
};

TEST_CASE_FIXTURE(Keeper, "held messages outlast their segment, and are settled once") {
  node().settings["store.max_size"] = "4MiB";
  restart(Stop::cleanly);
  hold_each_kind();
  flood();
  REQUIRE(eventually([&] { return !fs::exists(store / "commitlog/00000000000000000000"); }));
  // On a slow machine the two may have come due, and their copies expired too.
  const bool were_carried = max_offset() == 0;
  node().settings.erase("store.max_size");
  restart(Stop::by_kill);
  settle_each_kind();
  if (were_carried) audit();

  node().stop();
  CHECK(contains(hand_back().output, R"("timers":1,)"));
}

TEST_CASE_FIXTURE(Keeper, "a stop while held messages are being carried loses none" *
                              doctest::test_suite("heavy")) {
  const std::string body = noise(100_KiB);
  for (int i = 0; i < 50; ++i) {
    send_with(body, {"TIMER_DELAY_SEC", "3600"});
    send_half(body, {"UNIQ_KEY", std::to_string(i)});
  }
  // They can never fit, so retention always has some to carry.
  node().settings["store.max_size"] = "2MiB";
  node().stop();
  for (int round = 0; round < 3; ++round) {
    node().start();
    node().stop();
    CHECK_FALSE(contains(node().process().errors(), "cannot remove"));
  }
  CHECK(contains(hand_back().output, R"("timers":50,"open_transactions":50})"));
}

TEST_CASE_FIXTURE(Keeper, "held messages in a segment that was removed by hand hold up no others") {
  const Receipt lost_half = send_half("lost", {"UNIQ_KEY", "H0"});
  send_with("lost", {"TIMER_DELAY_SEC", "3600"});
  flood();
  send_with("kept", {"TIMER_DELAY_SEC", "3600"});
  restart(Stop::cleanly);
  const fs::path first_segment = store / "commitlog/00000000000000000000";

  SUBCASE("while the broker is stopped") {
    node().stop();
    fs::remove(first_segment);
    start_again();
    node().process().wait_for_errors("since their segments have gone: 1");
  }
  SUBCASE("while it runs") { fs::remove(first_segment); }

  CHECK(end(lost_half, Answer::commit) == Code::system_error);
  settle_each_kind();
  node().stop();
  const Finished handed = hand_back();
  CHECK(contains(handed.errors, "has gone with its segment"));
  CHECK(contains(handed.output, R"("timers":1,"open_transactions":0})"));
}

TEST_CASE_FIXTURE(Keeper, "damaged state of timers and transactions is rebuilt, with a warning") {
  hold_each_kind();
  settle_each_kind();
  node().stop();
  std::fstream(store / "ramjet/schedule").seekp(20) << "damage";
  fs::resize_file(store / "ramjet/transactions", 7);
  start_again();
  node().process().wait_for_errors("ramjet/schedule will be rebuilt");
  node().process().wait_for_errors("ramjet/transactions will be rebuilt");
  audit();
}

TEST_CASE_FIXTURE(Keeper, "state that is ahead of the log is not believed") {
  Keeper busier;
  busier.hold_each_kind();
  for (int round = 0; round < 3; ++round) busier.settle_each_kind();
  busier.node().stop();

  hold_each_kind();
  settle_each_kind();
  node().stop();
  for (const char* file : {"ramjet/schedule", "ramjet/transactions"}) {
    fs::copy(busier.store / file, store / file, fs::copy_options::overwrite_existing);
  }
  start_again();
  node().process().wait_for_errors("ahead of the log");
  audit();
}

TEST_CASE_FIXTURE(Keeper, "a hand-back may stop at any of its files, and be repeated or undone") {
  hold_each_kind();
  settle_each_kind();
  node().crash();
  bool keeps_state = true;
  for (const char* file : {"config/timercheck", "config/delayOffset.json", "checkpoint"}) {
    CAPTURE(file);
    const fs::path obstacle = (store / file).concat(".tmp");
    fs::create_directory(obstacle);
    const Finished stopped = hand_back();
    CHECK(stopped.status == 1);
    CHECK(contains(stopped.errors, file));
    CHECK(!fs::exists(store / "checkpoint"));
    fs::remove(obstacle);
    if (!std::exchange(keeps_state, !keeps_state)) fs::remove(store / "ramjet/schedule");
    start_again();
    node().crash();
  }

  const Finished done = hand_back();
  CHECK_MESSAGE(done.status == 0, done.errors);
  CHECK(contains(done.output, R"("open_transactions":1})"));
  CHECK(contains(hand_back().output, R"("changed":false})"));
  start_again();
  audit();
  node().stop();
  CHECK(contains(hand_back().output, R"("delayed_messages":0,"timers":1,"open_transactions":0})"));
}

}  // namespace
}  // namespace ramjet::test
