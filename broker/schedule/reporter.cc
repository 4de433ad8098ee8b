#include "broker/schedule/reporter.h"

#include <algorithm>

#include "broker/catalog/catalog.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/router.h"
#include "store/holding.h"

namespace ramjet::broker {

using protocol::BodyResponse;

void Reporter::register_with(protocol::Router& router) {
  router.add<protocol::GetDelayOffsetsRequest>(*this);
  router.add<protocol::GetTimerCheckRequest>(*this);
  router.add<protocol::GetTimerMetricsRequest>(*this);
}

Task<Result<BodyResponse>> Reporter::handle(protocol::GetDelayOffsetsRequest /*request*/) {
  const auto offsets = co_await call_on(catalog_core, *this, &Reporter::delay_offsets);
  if (!offsets) co_return pass_on(offsets);
  co_return BodyResponse{encode_delay_offsets(*offsets)};
}

Task<Result<BodyResponse>> Reporter::handle(protocol::GetTimerCheckRequest request) {
  const auto check =
      co_await call_on(catalog_core, *this, &Reporter::timer_check, request.has_wheel);
  if (!check) co_return pass_on(check);
  co_return BodyResponse{encode_timer_check(*check)};
}

/// No topic's timers are counted here. A slave logs an error for any refusal.
Result<BodyResponse> Reporter::handle(protocol::GetTimerMetricsRequest /*request*/) {
  protocol::JsonWriter json;
  json.object([&] {
    json.key("dataVersion").raw(to_json(protocol::DataVersion{.timestamp_ms = wall_time_ms()}));
    json.key("timingCount").raw("{}");
  });
  return BodyResponse{json.text()};
}

Task<Result<DelayOffsets>> Reporter::delay_offsets() {
  const Outlook outlook = outlook_;
  DelayOffsets offsets;
  for (std::int32_t level = 1; level <= store::max_delay_levels; ++level) {
    if (outlook.sources[level].next == 0) continue;
    if (const auto passed = co_await pass_settled(outlook, level); !passed)
      co_return pass_on(passed);
    offsets[level] = passed_[level];
  }
  co_return std::move(offsets);
}

Task<Result<void>> Reporter::pass_settled(const Outlook& outlook, std::int32_t level) {
  const store::QueueOffset end = outlook.sources[level].next;
  QueueCursor cursor = outlook.sources[level];
  if (outlook.next_due_ms) co_await cursor.seek(store_, passed_[level]);
  for (bool is_at_pending = false; cursor.next < end && !is_at_pending; co_await next_turn()) {
    const auto entries = co_await cursor.read(store_);
    if (!entries) co_return pass_on(entries);
    // Its alarm is a millisecond after its tag code, at the latest.
    const auto pending = std::ranges::find_if(*entries, [&](const store::QueueEntry& entry) {
      return !outlook.has_settled(entry, entry.tag_code + 1);
    });
    is_at_pending = pending != entries->end() || !cursor.may_have_more;
    if (pending != entries->end()) cursor.next = pending->queue_offset;
  }
  passed_[level] = std::max(passed_[level], std::min(cursor.next, end));
  co_return {};
}

/// A promoted RocketMQ slave never releases a timer that is due before the time, even one after
/// the offset. The time is a slot early, because one of RocketMQ's own waits for its slot to end.
Task<Result<TimerCheck>> Reporter::timer_check(bool has_wheel) {
  const Outlook outlook = outlook_;
  if (outlook.time_ms == 0) co_return TimerCheck();
  const QueueCursor& timers = outlook.sources.front();
  std::int64_t time_ms = wall_time_ms();
  if ((co_await store_.range_of(timers.queue)).max > timers.next) time_ms = outlook.time_ms;
  time_ms = std::min(time_ms, outlook.next_due_ms.value_or(INT64_MAX));
  if (has_wheel) {
    const auto roll_ms = co_await first_roll_ms(outlook);
    if (!roll_ms) co_return pass_on(roll_ms);
    time_ms = std::min(time_ms, *roll_ms);
  }
  const std::int64_t slot_ms = options_.rocketmq_timer_precision / 1ms;
  co_return TimerCheck{std::max<std::int64_t>(time_ms / slot_ms - 1, 0) * slot_ms, timers.next};
}

/// A wheel puts a timer that is beyond its window into an earlier slot, at least half a window
/// ahead, and counts on the master to store it again by then. This master does not, so the slave
/// must not get past that slot while the timer is pending.
Task<Result<std::int64_t>> Reporter::first_roll_ms(const Outlook& outlook) {
  const std::int64_t slot_ms = options_.rocketmq_timer_precision / 1ms;
  const std::int64_t window_ms = options_.rocketmq_timer_roll_slots * slot_ms;
  // For the slave's clock, which is another and moves by slots.
  const std::int64_t margin_ms = window_ms / 16 + slot_ms;

  const store::QueueOffset end = outlook.sources.front().next;
  QueueCursor cursor = outlook.sources.front();
  co_await cursor.seek(store_, passed_.front());
  // Of an earlier entry, which spares most reads.
  std::int64_t stored_ms = 0;
  while (cursor.next < end && cursor.may_have_more) {
    const auto entries = co_await cursor.read(store_);
    if (!entries) co_return pass_on(entries);
    for (const QueueCursor::Entry& entry : *entries) {
      const std::int64_t due_ms = store::due_ms_of(entry.tag_code);
      const auto is_far = [&] { return due_ms - stored_ms >= window_ms - margin_ms; };
      if (entry.queue_offset >= end || outlook.has_settled(entry, due_ms) || !is_far()) continue;
      const auto time_ms = co_await store_.reader(this_core()).store_time_of(entry);
      stored_ms = time_ms.value_or(stored_ms);
      if (!time_ms || !is_far()) continue;
      passed_.front() = std::max(passed_.front(), entry.queue_offset);
      co_return stored_ms + window_ms / 2 - margin_ms;
    }
    co_await next_turn();
  }
  passed_.front() = std::max(passed_.front(), std::min(cursor.next, end));
  co_return INT64_MAX;
}

void Reporter::describe(Buffer& out) const {
  for (const store::QueueOffset offset : passed_) out.append_big_endian(offset);
}

void Reporter::restore(protocol::ByteReader& description) {
  for (store::QueueOffset& offset : passed_) offset = description.number<store::QueueOffset>();
}

}  // namespace ramjet::broker
