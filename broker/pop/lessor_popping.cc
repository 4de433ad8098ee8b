// The handing out of messages.

#include <algorithm>

#include "broker/pop/lessor.h"
#include "runtime/pacer.h"

namespace ramjet::broker::pop {

using store::QueueOffset;

Task<void> Lessor::gather(const Ask* ask, std::span<const Stop> stops, Haul* haul) {
  if (queues_.is_behind()) co_await queues_.catch_up();
  if (haul->pop_ms <= rewound_ms_ && std::abs(wall_time_ms() - rewound_ms_) < 1000) {
    haul->is_thorough = false;
    co_return;
  }
  Pacer pacer;
  for (const Stop& stop : stops) {
    if (haul->is_full) haul->is_thorough = false;
    if (haul->is_full && !haul->is_first) break;
    const auto done = co_await (ask->errand == Errand::take ? take_from(*ask, stop, *haul)
                                                            : look_in(*ask, stop, *haul));
    if (!done) {
      warnings_.warn("cannot read queue {} of topic {}: {}", stop.queue.index, *stop.topic,
                     done.error().message);
      haul->failure = done.error();
    }
    if (pacer.is_due(/*steps=*/4)) co_await next_turn();
  }
}

Task<Result<void>> Lessor::look_in(const Ask& ask, const Stop& stop, Haul& haul) {
  const Held tenant = find(stop.queue, ask.group);
  const std::optional<QueueOffset> start =
      tenant != nullptr ? tenant->tenancy.start_for(ask.is_ordered, ask.attempt_id, haul.pop_ms)
                        : offsets_.find_here(stop.queue, ask.group).value_or(0);
  lobby_.listen(stop.queue, haul.topic, ask.group, stop.is_retry ? -1 : stop.queue.index);
  const store::QueueRange range = queues_.range(stop.queue);
  if (!start || std::max(*start, range.min) >= range.max) co_return {};

  auto picking = co_await picker_.pick(criteria_for(ask, stop, std::max(*start, range.min), haul));
  if (!picking) co_return pass_on(picking);
  haul.rest += std::max<QueueOffset>(0, range.max - picking->next);
  add_to(haul, ask, stop, {.lease = {.start = *start}}, std::move(*picking));
  co_return {};
}

Task<Result<void>> Lessor::take_from(const Ask& ask, const Stop& stop, Haul& haul) {
  Held tenant = find(stop.queue, ask.group);
  if (tenant == nullptr) tenant = co_await tenant_for(ask, stop, haul);
  if (tenant == nullptr || haul.is_full) co_return {};
  tenant->popped_at = turn_began();
  tenant->audience.topic = haul.topic;
  if (stop.is_retry) tenant->audience.index = -1;

  const Semaphore::Permit alone = co_await tenant->popping.acquire();
  Tenancy& tenancy = tenant->tenancy;
  const auto wanted = tenancy.start_for(ask.is_ordered, ask.attempt_id, haul.pop_ms);
  // The end of the round or of a lease is announced.
  if (!wanted || is_at_limit(*tenant)) co_return {};

  store::QueueRange range = queues_.range(stop.queue);
  Picking picking{.next = std::clamp(*wanted, range.min, range.max)};
  if (picking.next < range.max) {
    Picker::Criteria criteria = criteria_for(ask, stop, picking.next, haul);
    criteria.tenancy = &tenancy;
    criteria.max_messages = std::min(criteria.max_messages, options_.max_leases - tenancy.size());
    auto picked = co_await picker_.pick(criteria);
    if (!picked) co_return pass_on(picked);
    picking = std::move(*picked);
  }
  if (picking.next != *wanted) {
    // A reset or an acknowledgement may have come during the read.
    if (!is_current(tenant) ||
        tenancy.start_for(ask.is_ordered, ask.attempt_id, haul.pop_ms) != wanted) {
      haul.is_thorough = false;
      co_return {};
    }
    const QueueOffset start = picking.offsets.empty() ? picking.next : picking.offsets.front();
    Haul::Share share{.lease = Lease::from(start, haul.pop_ms, ask.invisible_ms)};
    share.lease.offsets = picking.offsets;
    if (ask.is_ordered) {
      share.lease.revive_queue = ordered_revive_queue;
      tenancy.begin_round(share.lease, ask.attempt_id, picking.next);
      for (const Round::Turn& turn : tenancy.round().turns) share.repeats.push_back(turn.repeats);
    } else {
      tenancy.grant(share.lease, picking.next);
    }
    store_floor(*tenant);
    schedule(*tenant);
    add_to(haul, ask, stop, std::move(share), picking);
  }

  range = queues_.range(stop.queue);
  haul.rest += range.max - std::min(picking.next, range.max);
  if (picking.next >= range.max) {
    lobby_.listen(stop.queue, haul.topic, ask.group, tenant->audience.index);
  } else if (tenancy.round().turns.empty() || picking.offsets.empty()) {
    haul.is_thorough = false;
  }
  co_return {};
}

/// Null if the topic has gone meanwhile.
Task<Lessor::Held> Lessor::tenant_for(const Ask& ask, const Stop& stop, Haul& haul) {
  const Key key{ask.group, *stop.topic, stop.queue};
  if (!offsets_.find_here(key.queue, key.group)) {
    haul.is_first = true;
    const store::QueueRange range = queues_.range(key.queue);
    const bool may_skip = ask.starts_at_end && !stop.is_retry;
    // RocketMQ gives a new group the last message.
    const QueueOffset start = may_skip && !co_await young_queues_.has(key.queue, range)
                                  ? std::max(range.min, range.max - 1)
                                  : range.min;
    if (!offsets_.find_here(key.queue, key.group)) {
      offsets_.store_here(key, start);
      // After a crash it would begin at the new end, past all that it had leased.
      if (may_skip || co_await log_.has_notes())
        co_await write_note({Note::Kind::began, key, {.start = start}});
    }
  }
  if (const Held raced = find(key.queue, key.group)) co_return raced;
  const auto stored = offsets_.find_here(key.queue, key.group);
  if (!stored) co_return nullptr;
  // This also tells a reset that it has been followed.
  offsets_.store_here(key, *stored);
  co_return admit(key, *stored);
}

Picker::Criteria Lessor::criteria_for(const Ask& ask, const Stop& stop, QueueOffset start,
                                      const Haul& haul) const {
  return {.queue = stop.queue,
          .start = start,
          // A retry has passed the group's filter once.
          .filter = stop.is_retry ? nullptr : &ask.filter,
          .max_messages = ask.max_messages - haul.entries.size(),
          .max_bytes = options_.max_pull_size - std::min(haul.bytes, options_.max_pull_size),
          .needs_one = haul.entries.empty()};
}

void Lessor::add_to(Haul& haul, const Ask& ask, const Stop& stop, Haul::Share share,
                    Picking picking) {
  if (picking.entries.empty()) return;
  share.queue = stop.queue;
  share.is_retry = stop.is_retry;
  share.lease.offsets = std::move(picking.offsets);
  haul.shares.push_back(std::move(share));
  for (const store::QueueEntry& entry : picking.entries) haul.bytes += entry.size;
  haul.entries.insert(haul.entries.end(), picking.entries.begin(), picking.entries.end());
  haul.is_full =
      std::ssize(haul.entries) >= ask.max_messages || haul.bytes >= options_.max_pull_size;
}

}  // namespace ramjet::broker::pop
