#include "broker/pop/tenancy.h"

#include <algorithm>

namespace ramjet::broker::pop {

using store::QueueOffset;

QueueOffset Tenancy::floor() const {
  const QueueOffset first = first_open_turn().value_or(next_);
  return held_.empty() ? first : std::min(first, held_.begin()->first);
}

std::optional<QueueOffset> Tenancy::start_for(bool is_ordered, std::string_view attempt_id,
                                              std::int64_t now_ms) const {
  if (round_.turns.empty()) return next_;
  // The same attempt asks again if it never got the answer.
  const bool is_same_attempt = is_ordered && !attempt_id.empty() && attempt_id == round_.attempt_id;
  const auto blocks = [&](const Round::Turn& turn) {
    return !turn.is_acknowledged && turn.expiry_ms > now_ms;
  };
  if (!is_same_attempt && std::ranges::any_of(round_.turns, blocks)) return std::nullopt;
  return first_open_turn();
}

void Tenancy::grant(const Lease& lease, QueueOffset next) {
  round_ = {};
  next_ = next;
  if (lease.offsets.empty()) return;
  if (held_.empty()) shortest_ms_ = INT64_MAX;
  for (const QueueOffset offset : lease.offsets) {
    const auto distance = static_cast<std::int32_t>(offset - lease.start);
    held_.insert_or_assign(held_.end(), offset, Hold{lease.pop_ms, lease.expiry_ms(), distance});
  }
  shortest_ms_ = std::min(shortest_ms_, lease.invisible_ms);
  first_expiry_ms_ = std::min(first_expiry_ms_, lease.expiry_ms());
  first_pop_ms_ = std::min(first_pop_ms_, lease.pop_ms);
}

void Tenancy::begin_round(const Lease& lease, std::string attempt_id, QueueOffset next) {
  const bool is_same_attempt = !attempt_id.empty() && attempt_id == round_.attempt_id;
  const Round last = std::exchange(round_, {std::move(attempt_id), lease.pop_ms, {}});
  next_ = next;
  for (const QueueOffset offset : lease.offsets) {
    const auto before = std::ranges::find(last.turns, offset, &Round::Turn::offset);
    const std::int32_t repeats =
        before == last.turns.end() ? 0 : before->repeats + (is_same_attempt ? 0 : 1);
    round_.turns.push_back({offset, lease.expiry_ms(), std::max(0, repeats)});
  }
}

Tenancy::Found Tenancy::release(QueueOffset offset, std::int64_t pop_ms) {
  for (Holds* holds : {&held_, &logged_}) {
    const auto hold = find(*holds, offset, pop_ms);
    if (hold == holds->end()) continue;
    const bool is_in_memory = holds == &held_ && !hold->second.is_reserved;
    holds->erase(hold);
    return is_in_memory ? Found::in_memory : Found::in_log;
  }
  return Found::nothing;
}

Tenancy::Found Tenancy::reserve(QueueOffset offset, std::int64_t pop_ms) {
  if (const auto hold = find(held_, offset, pop_ms); hold != held_.end()) {
    return std::exchange(hold->second.is_reserved, true) ? Found::in_log : Found::in_memory;
  }
  return find(logged_, offset, pop_ms) != logged_.end() ? Found::in_log : Found::nothing;
}

Round::Turn* Tenancy::find_turn(QueueOffset offset, std::int64_t pop_ms) {
  const auto turn = std::ranges::find(round_.turns, offset, &Round::Turn::offset);
  return pop_ms == round_.pop_ms && turn != round_.turns.end() ? &*turn : nullptr;
}

void Tenancy::acknowledge(Round::Turn& turn) {
  turn.is_acknowledged = true;
  if (!first_open_turn()) round_ = {};
}

void Tenancy::resume(Round round) {
  round_ = std::move(round);
  if (!round_.turns.empty()) next_ = std::max(next_, round_.turns.back().offset + 1);
  if (!first_open_turn()) round_ = {};
}

Tenancy::Due Tenancy::take_due(std::int64_t now_ms, std::int64_t log_after_ms) {
  constexpr int most_messages = 512;
  forget_expired(now_ms);
  Due due;
  first_expiry_ms_ = first_pop_ms_ = INT64_MAX;
  int taken = 0;
  for (auto& [offset, hold] : held_) {
    if (hold.is_reserved) continue;
    const bool has_expired = hold.expiry_ms <= now_ms;
    if (taken < most_messages && (has_expired || hold.pop_ms + log_after_ms <= now_ms)) {
      std::vector<Lease>& leases = has_expired ? due.expired : due.old;
      const Lease own =
          Lease::from(offset - hold.distance, hold.pop_ms, hold.expiry_ms - hold.pop_ms);
      if (leases.empty() || leases.back().start != own.start ||
          leases.back().pop_ms != own.pop_ms) {
        leases.push_back(own);
      }
      leases.back().offsets.push_back(offset);
      hold.is_reserved = true;
      ++taken;
      continue;
    }
    first_pop_ms_ = std::min(first_pop_ms_, hold.pop_ms);
    first_expiry_ms_ = std::min(first_expiry_ms_, hold.expiry_ms);
    // The rest were popped later, so they cannot be due sooner.
    if (hold.pop_ms + shortest_ms_ > now_ms || next_due_ms(log_after_ms) <= now_ms) {
      first_expiry_ms_ = std::min(first_expiry_ms_, std::max(now_ms, hold.pop_ms + shortest_ms_));
      break;
    }
  }
  return due;
}

std::int64_t Tenancy::next_due_ms(std::int64_t log_after_ms) const {
  if (held_.empty() || first_pop_ms_ == INT64_MAX) return INT64_MAX;
  return std::min(first_expiry_ms_, first_pop_ms_ + log_after_ms);
}

void Tenancy::drop(const Lease& lease) {
  for (const QueueOffset offset : lease.offsets) release(offset, lease.pop_ms);
}

void Tenancy::keep(const Lease& lease) {
  for (const QueueOffset offset : lease.offsets) {
    const auto hold = find(held_, offset, lease.pop_ms);
    if (hold == held_.end()) continue;
    hold->second.is_reserved = false;
    first_expiry_ms_ = std::min(first_expiry_ms_, hold->second.expiry_ms);
    first_pop_ms_ = std::min(first_pop_ms_, lease.pop_ms);
  }
}

void Tenancy::move(std::int64_t pop_ms, const Lease& successor) {
  for (const QueueOffset offset : successor.offsets) {
    // It may have been acknowledged meanwhile.
    if (release(offset, pop_ms) != Found::nothing) hold_in_log(offset, successor);
  }
}

void Tenancy::recall(const Lease& lease) {
  for (const QueueOffset offset : lease.offsets) hold_in_log(offset, lease);
}

void Tenancy::forget(const Offsets& offsets) {
  for (const QueueOffset offset : offsets) logged_.erase(offset);
}

void Tenancy::hold_in_log(QueueOffset offset, const Lease& lease) {
  logged_.insert_or_assign(offset, Hold{lease.pop_ms, lease.expiry_ms()});
  first_logged_expiry_ms_ = std::min(first_logged_expiry_ms_, lease.expiry_ms());
}

Place::Leases Tenancy::summary(std::int64_t now_ms) {
  forget_expired(now_ms);
  const auto ahead = logged_.lower_bound(next_);
  const auto open_turns = std::ranges::count(round_.turns, false, &Round::Turn::is_acknowledged);
  return {.oldest = logged_.empty() ? floor() : std::min(floor(), logged_.begin()->first),
          .next = next_,
          .count = static_cast<std::int64_t>(size()) + open_turns,
          .count_ahead = std::distance(ahead, logged_.end())};
}

Tenancy::Holds::iterator Tenancy::find(Holds& holds, QueueOffset offset, std::int64_t pop_ms) {
  const auto hold = holds.find(offset);
  return hold != holds.end() && hold->second.pop_ms == pop_ms ? hold : holds.end();
}

std::optional<QueueOffset> Tenancy::first_open_turn() const {
  const auto turn = std::ranges::find(round_.turns, false, &Round::Turn::is_acknowledged);
  return turn != round_.turns.end() ? std::optional(turn->offset) : std::nullopt;
}

void Tenancy::forget_expired(std::int64_t now_ms) {
  if (now_ms < first_logged_expiry_ms_) return;
  std::int64_t first_ms = INT64_MAX;
  absl::erase_if(logged_, [&](const auto& one) {
    if (one.second.expiry_ms > now_ms) first_ms = std::min(first_ms, one.second.expiry_ms);
    return one.second.expiry_ms <= now_ms;
  });
  // It goes through them all, so with many it does that seldom.
  first_logged_expiry_ms_ =
      std::max(first_ms, now_ms + static_cast<std::int64_t>(logged_.size()) / 100);
}

}  // namespace ramjet::broker::pop
