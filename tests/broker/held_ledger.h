#pragma once

#include <map>
#include <random>

#include "tests/broker/held.h"

namespace ramjet::test {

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
  static constexpr std::int32_t queue_count = 3;

  explicit HeldLedger(Holder& holder) : holder_(holder) {}

  /// For Kind::delayed, the delay only picks a level. Does not wait for the answer.
  void send(Kind kind, std::int64_t delay_ms);

  /// The entry must have its receipt.
  void decide(std::size_t number, Decision decision);

  std::size_t unanswered() const { return unanswered_.size(); }

  /// Yields the number of the entry that was answered; nothing if no more answers will come.
  std::optional<std::size_t> take_reply();

  /// Ends every transaction, waits for all that is due, and reads everything.
  void audit();

  std::vector<Entry> entries;

 private:
  /// The opposite answer must be taken if the half is open, and refused if it is not.
  void contradict(Entry& half);
  std::vector<int> count_deliveries();

  Holder& holder_;
  std::map<std::int32_t, std::size_t> unanswered_;
};

/// Leaves a window of requests unanswered.
void work_at_random(HeldLedger& ledger, std::mt19937& random);

}  // namespace ramjet::test
