#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <thread>

#include "tests/broker/held.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;
namespace fs = std::filesystem;

constexpr std::int32_t queue_count = 3;

/// Whether something happened. A request that was never answered may have taken effect.
enum class Known { no, maybe, yes };
enum class Kind { delayed, timer, half };
enum class Decision { recall, commit, rollback };

/// What a client knows of one message, whose body is its place in the ledger.
struct Entry {
  Kind kind{};
  /// It must not be released before this.
  std::int64_t due_ms = 0;
  Known stored = Known::maybe;
  std::optional<Receipt> receipt;
  Decision decision{};
  Known decided = Known::no;
  /// What an earlier audit found.
  std::optional<bool> was_delivered;

  Known is_owed() const {
    if (was_delivered) return *was_delivered ? Known::yes : Known::no;
    if (stored == Known::no) return Known::no;
    if (kind == Kind::half) return decision == Decision::commit ? decided : Known::no;
    if (decided == Known::no) return stored;
    return decided == Known::yes ? Known::no : Known::maybe;
  }
};

/// Sends held messages and decisions about them, and holds the broker to its answers.
class HeldLedger {
 public:
  explicit HeldLedger(Holder& holder) : holder_(holder) {}

  /// For Kind::delayed, the delay only picks a level. Does not wait for the answer.
  void send(Kind kind, std::int64_t delay_ms) {
    const std::size_t number = entries.size();
    Entry& entry = entries.emplace_back(Entry{.kind = kind});
    Strings properties = {"TRAN_MSG", "true", "PGROUP", "producers"};
    if (kind == Kind::delayed) {
      const std::int64_t level = 1 + delay_ms % 5;
      entry.due_ms = wall_time_ms() + 20 * level;
      properties = {"DELAY", std::to_string(level)};
    } else if (kind == Kind::timer) {
      entry.due_ms = wall_time_ms() + delay_ms;
      properties = {"TIMER_DELIVER_MS", std::to_string(entry.due_ms)};
    }
    const auto queue_id = static_cast<std::int32_t>(number % queue_count);
    unanswered_[holder_.start(
        holder_.message(std::to_string(number), queue_id, properties_of(properties)))] = number;
  }

  /// The entry must have its receipt.
  void decide(std::size_t number, Decision decision) {
    Entry& entry = entries[number];
    entry.decision = decision;
    entry.decided = Known::maybe;
    const Answer answer = decision == Decision::commit ? Answer::commit : Answer::rollback;
    unanswered_[decision == Decision::recall
                    ? holder_.start(holder_.recalling(entry.receipt->recall_handle))
                    : holder_.start(Holder::ending(*entry.receipt, answer))] = number;
  }

  std::size_t unanswered() const { return unanswered_.size(); }

  /// Yields the number of the entry that was answered; nothing if no more answers will come.
  std::optional<std::size_t> take_reply() {
    const auto reply = unanswered_.empty() ? std::nullopt : holder_.next_reply();
    if (!reply) {
      unanswered_.clear();
      return std::nullopt;
    }
    const std::size_t number = unanswered_.at(reply->frame().header.opaque);
    unanswered_.erase(reply->frame().header.opaque);
    Entry& entry = entries[number];
    if (!entry.receipt) {
      entry.receipt.emplace(*reply);
      entry.stored = Known::yes;
    } else if (entry.decision == Decision::recall && reply->code() == Code::illegal_operation) {
      CHECK(wall_time_ms() >= entry.due_ms);
      // A recall that was being stored as its timer came due is answered as one in doubt.
      if (!contains(reply->frame().header.remark, "may have been delivered")) {
        entry.decided = Known::no;
      }
    } else {
      Peer::require_success(*reply);
      entry.decided = Known::yes;
    }
    return number;
  }

  /// Ends every transaction, waits for all that is due, and reads everything.
  void audit() {
    std::int64_t last_due_ms = 0;
    for (Entry& entry : entries) {
      last_due_ms = std::max(last_due_ms, entry.due_ms);
      if (entry.kind == Kind::half && entry.stored == Known::yes) contradict(entry);
    }
    holder_.outwait(last_due_ms);

    const std::vector<int> deliveries = count_deliveries();
    for (std::size_t number = 0; number < entries.size(); ++number) {
      Entry& entry = entries[number];
      INFO("entry ", number, " of kind ", entry.kind, ", decided ", entry.decided);
      REQUIRE(deliveries[number] >= (entry.is_owed() == Known::yes ? 1 : 0));
      REQUIRE(deliveries[number] <= (entry.is_owed() == Known::no ? 0 : 1));
      entry.was_delivered = deliveries[number] == 1;
    }
  }

  std::vector<Entry> entries;

 private:
  /// The opposite answer must be taken if the half is open, and refused if it is not.
  void contradict(Entry& half) {
    const bool commits = half.decision != Decision::commit;
    const bool was_open =
        holder_.end(*half.receipt, commits ? Answer::commit : Answer::rollback) == Code::success;
    INFO("the half at ", half.receipt->log_offset);
    REQUIRE(half.decided != (was_open ? Known::yes : Known::no));
    if (was_open) half.decision = commits ? Decision::commit : Decision::rollback;
    half.decided = Known::yes;
  }

  std::vector<int> count_deliveries() {
    std::vector<int> deliveries(entries.size());
    for (std::int32_t queue_id = 0; queue_id < queue_count; ++queue_id) {
      for (std::int64_t offset = 0, end = holder_.max_offset(queue_id); offset < end;) {
        const Pulled pulled = holder_.pull(holder_.from(offset, queue_id));
        REQUIRE_FALSE(pulled.records.empty());
        offset += std::ssize(pulled.records);
        for (const RecordView& record : pulled.records) {
          const std::size_t number = std::stoul(std::string(record.body));
          REQUIRE(number % queue_count == queue_id);
          REQUIRE(record.store_time_ms >= entries.at(number).due_ms);
          ++deliveries[number];
        }
      }
    }
    return deliveries;
  }

  Holder& holder_;
  std::map<std::int32_t, std::size_t> unanswered_;
};

/// Leaves a window of requests unanswered.
void work_at_random(HeldLedger& ledger, std::mt19937& random) {
  for (auto sends = 100 + random() % 300; sends > 0; --sends) {
    ledger.send(static_cast<Kind>(random() % 3), static_cast<std::int64_t>(random() % 300));
    while (ledger.unanswered() >= 16) {
      const std::size_t number = ledger.take_reply().value();
      const Entry& entry = ledger.entries[number];
      if (entry.decided != Known::no || random() % 3 == 0) continue;
      if (entry.kind == Kind::half) {
        ledger.decide(number, random() % 2 == 0 ? Decision::commit : Decision::rollback);
      } else if (!entry.receipt->recall_handle.empty() && random() % 2 == 0) {
        ledger.decide(number, Decision::recall);
      }
    }
  }
}

TEST_CASE("through kills and stops, what is owed comes once and on time, and nothing else comes" *
          doctest::test_suite("heavy")) {
  Settings settings{{"store.segment_size", "1MiB"}, {"broker.max_message_size", "256KiB"}};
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
    node.start();
    holder.reconnect();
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

  Replay() : Holder({{"store.segment_size", "1MiB"}, {"broker.max_message_size", "256KiB"}}) {}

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
    node().start();
    reconnect();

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
  node().start();
  reconnect();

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
    const auto bodies = pull(from(0, static_cast<std::int32_t>(last % queue_count))).bodies();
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
