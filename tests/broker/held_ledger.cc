#include "tests/broker/held_ledger.h"

#include <doctest/doctest.h>

#include <algorithm>

namespace ramjet::test {

using namespace protocol;

void HeldLedger::send(Kind kind, std::int64_t delay_ms) {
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

void HeldLedger::decide(std::size_t number, Decision decision) {
  Entry& entry = entries[number];
  entry.decision = decision;
  entry.decided = Known::maybe;
  const Answer answer = decision == Decision::commit ? Answer::commit : Answer::rollback;
  unanswered_[decision == Decision::recall
                  ? holder_.start(holder_.recalling(entry.receipt->recall_handle))
                  : holder_.start(Holder::ending(*entry.receipt, answer))] = number;
}

std::optional<std::size_t> HeldLedger::take_reply() {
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

void HeldLedger::audit() {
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

void HeldLedger::contradict(Entry& half) {
  const bool commits = half.decision != Decision::commit;
  const bool was_open =
      holder_.end(*half.receipt, commits ? Answer::commit : Answer::rollback) == Code::success;
  INFO("the half at ", half.receipt->log_offset);
  REQUIRE(half.decided != (was_open ? Known::yes : Known::no));
  if (was_open) half.decision = commits ? Decision::commit : Decision::rollback;
  half.decided = Known::yes;
}

std::vector<int> HeldLedger::count_deliveries() {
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

}  // namespace ramjet::test
