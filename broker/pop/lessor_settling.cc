// The ends of leases: by acknowledgement, by a change, by expiry and by age.

#include <algorithm>

#include "broker/pop/lessor.h"

namespace ramjet::broker::pop {
namespace {

using protocol::ResponseCode;
using Found = Tenancy::Found;

/// RocketMQ acts on a checkpoint this long after its expiry, and so does Ramjet on one that it
/// inherits.
constexpr std::int64_t last_chance_ms = 2000;
/// So that a queue's leases share their sweeps.
constexpr std::int64_t sweep_pause_ms = 10;
constexpr std::int64_t pause_after_failure_ms = 1000;
/// An empty tenancy is kept this long after a pop, as the sign of a consumer.
constexpr Duration idle_time = 2min;

/// When the round no longer holds up its queue.
std::int64_t end_of(const Round& round) {
  std::int64_t end_ms = 0;
  for (const Round::Turn& turn : round.turns) {
    if (!turn.is_acknowledged) end_ms = std::max(end_ms, turn.expiry_ms);
  }
  return end_ms;
}

}  // namespace

Task<Result<void>> Lessor::acknowledge(const Key* key, const Lease* lease) {
  if (queues_.is_behind() && !check_range(*key, *lease, /*slack=*/1)) co_await queues_.catch_up();
  if (auto in_range = check_range(*key, *lease, /*slack=*/1); !in_range) co_return in_range;
  const Held tenant = find(key->queue, key->group);
  if (lease->is_ordered()) co_return co_await acknowledge_in_order(tenant, *lease);

  Offsets logged;
  if (tenant == nullptr) {
    logged = lease->offsets;
  } else {
    const bool was_at_limit = is_at_limit(*tenant);
    for (const store::QueueOffset offset : lease->offsets) {
      if (tenant->tenancy.release(offset, lease->pop_ms) != Found::in_memory)
        logged.push_back(offset);
    }
    store_floor(*tenant);
    if (was_at_limit) lobby_.announce(tenant->audience);
  }
  if (logged.empty() || !may_be_logged(*lease)) co_return {};

  Lease acknowledged = *lease;
  acknowledged.offsets = std::move(logged);
  LeaseLog::Batch batch(log_);
  batch.add_acknowledgement(*key, acknowledged);
  acknowledged.start = acknowledged.offsets.front();
  batch.add({Note::Kind::released, *key, acknowledged});
  co_return co_await batch.write();
}

Task<Result<Lease>> Lessor::change(const Key* key, const Lease* lease, std::int64_t invisible_ms,
                                   bool suspends) {
  co_await queues_.catch_up();
  if (const auto in_range = check_range(*key, *lease, /*slack=*/0); !in_range)
    co_return pass_on(in_range);
  const Held tenant = find(key->queue, key->group);
  if (lease->is_ordered())
    co_return co_await change_in_order(tenant, *lease, invisible_ms, suspends);

  const store::QueueOffset offset = lease->offsets.front();
  const std::int64_t now_ms = wall_time_ms();
  // The old receipt must not pass for the new one.
  const bool is_as_new = lease->pop_ms >= now_ms && lease->pop_ms < now_ms + 1000;
  Lease successor = Lease::from(offset, is_as_new ? lease->pop_ms + 1 : now_ms, invisible_ms);
  successor.offsets = {offset};
  successor.is_suspended = suspends;

  const Found found =
      tenant != nullptr ? tenant->tenancy.reserve(offset, lease->pop_ms) : Found::nothing;
  LeaseLog::Batch batch(log_);
  batch.add_checkpoint(*key, successor);
  if (found != Found::nothing) batch.add({Note::Kind::logged, *key, successor});
  if (found != Found::in_memory && may_be_logged(*lease)) batch.add_acknowledgement(*key, *lease);
  const auto written = co_await batch.write();

  if (found != Found::nothing && is_current(tenant)) {
    if (written) tenant->tenancy.move(lease->pop_ms, successor);
    if (!written && found == Found::in_memory) tenant->tenancy.keep(*lease);
    store_floor(*tenant);
    schedule(*tenant);
  }
  co_return written.map([&] { return successor; });
}

/// RocketMQ lets an acknowledgement, but no change, name the offset after the last.
Result<void> Lessor::check_range(const Key& key, const Lease& lease,
                                 store::QueueOffset slack) const {
  const auto [min, max] = queues_.range(key.queue);
  if (lease.offsets.back() >= min && lease.offsets.front() < max + slack) return {};
  return fail(ResponseCode::no_message, "offset {} is outside queue {}, which spans {} to {}",
              lease.offsets.front(), key.queue.index, min, max);
}

/// Whether a checkpoint could be waiting for this, going by its times, which are the client's word.
bool Lessor::may_be_logged(const Lease& lease) const {
  const std::int64_t now_ms = wall_time_ms();
  const std::int64_t longest_ms = options_.max_timer_delay / 1ms;
  return lease.invisible_ms >= 0 && lease.invisible_ms <= longest_ms && lease.pop_ms > 0 &&
         lease.pop_ms <= now_ms + longest_ms && lease.expiry_ms() + last_chance_ms > now_ms;
}

Task<Result<void>> Lessor::acknowledge_in_order(Held tenant, const Lease& lease) {
  if (tenant == nullptr) co_return {};
  Tenancy& tenancy = tenant->tenancy;
  Result<void> outcome;
  for (const store::QueueOffset offset : lease.offsets) {
    if (tenancy.round().turns.empty() || tenancy.round().pop_ms != lease.pop_ms) break;
    if (Round::Turn* turn = tenancy.find_turn(offset, lease.pop_ms)) {
      tenancy.acknowledge(*turn);
    } else if (offset >= tenancy.floor()) {
      outcome =
          fail(ResponseCode::message_illegal, "offset {} was not popped at that time", offset);
    }
  }
  store_floor(*tenant);
  if (end_of(tenancy.round()) <= wall_time_ms()) lobby_.announce(tenant->audience);
  // Or a restart would have the queue wait for a round that is over.
  if (tenant->round_noted_ms && outcome) outcome = co_await note_round(*tenant);
  co_return outcome;
}

Task<Result<Lease>> Lessor::change_in_order(Held tenant, const Lease& lease,
                                            std::int64_t invisible_ms, bool suspends) {
  Round::Turn* turn =
      tenant != nullptr ? tenant->tenancy.find_turn(lease.offsets.front(), lease.pop_ms) : nullptr;
  if (turn == nullptr) co_return lease;
  Lease changed = lease;
  turn->expiry_ms = wall_time_ms() + invisible_ms;
  changed.invisible_ms = turn->expiry_ms - lease.pop_ms;
  if (suspends && turn->repeats >= 0) --turn->repeats;
  tenant->timer_ms = INT64_MAX;
  schedule(*tenant);
  if (invisible_ms == 0) lobby_.announce(tenant->audience);
  co_return (co_await note_round(*tenant)).map([&] { return changed; });
}

/// Has it swept no later than it needs to be.
void Lessor::schedule(Tenant& tenant) {
  if (tenant.is_being_swept || is_stopping_) return;
  const std::int64_t log_after_ms = options_.lease_log_after / 1ms;
  std::int64_t due_ms = tenant.tenancy.next_due_ms(log_after_ms);
  if (const Round& round = tenant.tenancy.round(); !round.turns.empty()) {
    due_ms = std::min(
        {due_ms, end_of(round), tenant.round_noted_ms.value_or(round.pop_ms) + log_after_ms});
  }
  if (due_ms >= tenant.timer_ms && tenant.timer.armed()) return;

  const std::int64_t now_ms = wall_time_ms();
  // Logged leases expire unseen, and may have kept the group at its limit.
  const Duration longest_sleep = tenant.tenancy.is_vacant() ? idle_time : 1s;
  tenant.timer_ms = std::min(due_ms, now_ms + longest_sleep / 1ms);
  tenant.timer.arm_in(std::max<std::int64_t>(0, tenant.timer_ms - now_ms) * 1ms);
}

Task<void> Lessor::sweep(Held tenant) {
  tenant->is_being_swept = true;
  // Its timer is running, and must outlast this call.
  co_await next_turn();
  const std::int64_t log_after_ms = options_.lease_log_after / 1ms;
  const bool was_at_limit = is_at_limit(*tenant);
  Result<void> settled;
  for (bool has_more = true; has_more && settled && !is_stopping_;) {
    const Semaphore::Permit turn = co_await sweeps_.acquire();
    if (!is_current(tenant)) co_return;
    const std::int64_t now_ms = wall_time_ms();
    settled = co_await settle_due(tenant, now_ms, log_after_ms);
    has_more = tenant->tenancy.next_due_ms(log_after_ms) < now_ms;
    if (has_more) co_await next_turn();
  }

  const std::int64_t now_ms = wall_time_ms();
  const Round& round = tenant->tenancy.round();
  const bool has_round_ended = !round.turns.empty() && end_of(round) <= now_ms;
  if (settled && is_current(tenant) && !round.turns.empty() && !has_round_ended &&
      tenant->round_noted_ms.value_or(round.pop_ms) + log_after_ms <= now_ms) {
    settled = co_await note_round(*tenant);
  }
  if (!is_current(tenant) || is_stopping_) co_return;
  if (was_at_limit || has_round_ended) lobby_.announce(tenant->audience);
  if (!settled) {
    warnings_.warn("group {}'s unacknowledged messages in topic {} have to wait: {}",
                   tenant->key.group, tenant->key.topic, settled.error().message);
  }
  if (tenant->tenancy.is_vacant() && tenant->popped_at <= now() - idle_time)
    co_return evict(*tenant);

  tenant->is_being_swept = false;
  tenant->timer_ms = INT64_MAX;
  schedule(*tenant);
  if (has_round_ended && end_of(round) <= now_ms) {
    // It stays, for its counts, until a pop comes.
    tenant->timer_ms =
        std::min(tenant->tenancy.next_due_ms(log_after_ms), now_ms + idle_time / 1ms);
  }
  tenant->timer_ms =
      std::max(tenant->timer_ms, now_ms + (settled ? sweep_pause_ms : pause_after_failure_ms));
  tenant->timer.arm_in((tenant->timer_ms - now_ms) * 1ms);
}

Task<Result<void>> Lessor::settle_due(Held tenant, std::int64_t now_ms, std::int64_t log_after_ms) {
  auto [expired, old] = tenant->tenancy.take_due(now_ms, log_after_ms);
  std::vector<Expiry> expiries;
  expiries.reserve(expired.size());
  for (const Lease& lease : expired) expiries.push_back({tenant->key, lease});
  const auto sent = co_await redelivery_.send(expiries);

  for (std::size_t i = 0; i < expired.size(); ++i) {
    strike_out(expired[i].offsets, expiries[i].lease.offsets);
    tenant->tenancy.drop(expired[i]);
    tenant->tenancy.keep(expiries[i].lease);
  }
  const auto moved = co_await move_to_log(tenant, std::move(old));
  co_return sent ? moved : sent;
}

Task<Result<void>> Lessor::move_to_log(Held tenant, std::vector<Lease> leases) {
  LeaseLog::Batch batch(log_);
  for (Lease& lease : leases) {
    // An acknowledgement since they were reserved would be in the log ahead of its checkpoint.
    Offsets still_held;
    std::ranges::copy_if(lease.offsets, back_inserter(still_held), [&](auto offset) {
      return tenant->tenancy.reserve(offset, lease.pop_ms) != Found::nothing;
    });
    lease.offsets = std::move(still_held);
    if (lease.offsets.empty() || !is_current(tenant)) continue;
    batch.add_checkpoint(tenant->key, lease);
    batch.add({Note::Kind::logged, tenant->key, lease});
  }
  const auto written = co_await batch.write();
  if (!is_current(tenant)) co_return written;
  for (const Lease& lease : leases) {
    written ? tenant->tenancy.move(lease.pop_ms, lease) : tenant->tenancy.keep(lease);
  }
  store_floor(*tenant);
  co_return written;
}

}  // namespace ramjet::broker::pop
