#include "tests/broker/held_ledger.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <thread>

#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;
namespace fs = std::filesystem;

TEST_CASE("through kills and stops, what is owed comes once and on time, and nothing else comes" *
          doctest::test_suite("heavy")) {
  Settings settings = small_segments();
  SUBCASE("async flush") { settings["store.flush"] = "async"; }
  SUBCASE("sync flush") { settings["store.flush"] = "sync"; }
  Holder holder(settings);
  Node& node = holder.node();
  HeldLedger ledger(holder);
  std::mt19937 random(20261225);

  for (int round = 1; round <= 12; ++round) {
    CAPTURE(round);
    work_at_random(ledger, random);
    round % 5 == 0 ? node.stop() : node.crash();
    while (ledger.take_reply()) {
    }

    node.settings["runtime.cores"] = std::to_string(1 + random() % 5);
    if (round % 3 == 0) {
      // Aims a kill at the release of all that fell due meanwhile.
      node.start();
      std::this_thread::sleep_for(random() % 10 * 1ms);
      node.crash();
    }
    holder.start_again();
    if (round % 4 == 0) ledger.audit();
  }
  node.stop();

  for (const Decision decision : {Decision::recall, Decision::commit, Decision::rollback}) {
    CHECK(std::ranges::any_of(ledger.entries, [&](const Entry& entry) {
      return entry.decision == decision && entry.decided == Known::yes;
    }));
  }
}

/// Runs one request at a time, and notes the stretch of the log in which each decision took effect.
struct Replay : Holder {
  struct Stretch {
    std::size_t begin = 0;
    std::size_t end = 0;

    Known is_within(std::size_t log_end) const {
      return log_end >= end ? Known::yes : log_end <= begin ? Known::no : Known::maybe;
    }
  };

  Replay() : Holder(small_segments()) {}

  /// Up to the end of its last record.
  std::string read_log() const {
    std::string log(1_MiB, '\0');
    std::ifstream(segment, std::ios::binary).read(log.data(), std::ssize(log));
    std::size_t end = 0;
    while (const auto record = parse_record(std::string_view(log).substr(end))) {
      end += record->bytes.size();
    }
    return log.substr(0, end);
  }

  std::size_t hold(Kind kind, std::int64_t delay_ms = 0) {
    ledger.send(kind, delay_ms);
    return ledger.take_reply().value();
  }

  void decide(std::size_t number, Decision decision) {
    const std::size_t begin = read_log().size();
    ledger.decide(number, decision);
    REQUIRE(ledger.take_reply());
    decisions[number] = {begin, read_log().size()};
  }

  /// Starts on the files of `saved` and this log, as after a crash that let nothing else reach
  /// the disk.
  void audit_after_crash(const std::string& log) {
    fs::remove_all(store);
    fs::copy(saved, store, fs::copy_options::recursive);
    std::string zeroed = log;
    zeroed.resize(1_MiB);
    std::ofstream(segment, std::ios::binary) << zeroed;
    start_again();

    HeldLedger survivors = ledger;
    for (std::size_t number = 0; number < ledger.entries.size(); ++number) {
      Entry& entry = survivors.entries[number];
      entry.stored = entry.receipt->log_offset < std::ssize(log) ? Known::yes : Known::no;
      if (entry.decided == Known::yes) entry.decided = decisions.at(number).is_within(log.size());
    }
    survivors.audit();
    node().crash();
  }

  const std::string store = node().directory / "data";
  const std::string saved = node().directory / "saved";
  const std::string segment = store + "/commitlog/00000000000000000000";
  HeldLedger ledger{*this};
  std::map<std::size_t, Stretch> decisions;
};

TEST_CASE_FIXTURE(Replay, "a log that ends after any of its records leads to the same deliveries" *
                              doctest::test_suite("heavy")) {
  // These are in the files that a clean stop saves, and the rest only in the log.
  const std::size_t old_commit = hold(Kind::half);
  const std::size_t old_rollback = hold(Kind::half);
  const std::size_t old_recall = hold(Kind::timer, 2000);
  hold(Kind::timer, 2000);
  hold(Kind::delayed, 4);
  restart(Stop::cleanly);
  node().crash();
  fs::copy(store, saved, fs::copy_options::recursive);
  const std::size_t saved_end = read_log().size();
  start_again();

  decide(old_recall, Decision::recall);
  decide(hold(Kind::timer, 500), Decision::recall);
  hold(Kind::timer, 30);
  hold(Kind::delayed, 0);
  decide(hold(Kind::half), Decision::commit);
  decide(old_rollback, Decision::rollback);
  hold(Kind::delayed, 0);
  decide(hold(Kind::half), Decision::rollback);
  decide(old_commit, Decision::commit);
  // The last to be released.
  const std::size_t last =
      hold(Kind::timer,
           std::max<std::int64_t>(ledger.entries[old_recall].due_ms - wall_time_ms(), 0) + 50);
  REQUIRE(eventually([&] {
    const auto bodies =
        pull(from(0, static_cast<std::int32_t>(last % HeldLedger::queue_count))).bodies();
    return std::ranges::count(bodies, std::to_string(last)) > 0;
  }));
  node().crash();

  const std::string log = read_log();
  for (std::size_t end = saved_end;;
       end += parse_record(std::string_view(log).substr(end))->bytes.size()) {
    CAPTURE(end);
    audit_after_crash(log.substr(0, end));
    if (end == log.size()) break;
  }
}

}  // namespace
}  // namespace ramjet::test
