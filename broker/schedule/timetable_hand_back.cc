// What `ramjet store hand-back` does with the delayed and timed messages.

#include <algorithm>

#include "broker/schedule/timetable.h"

namespace ramjet::broker {

/// RocketMQ gets an empty wheel, and a place in the timers' queue after which all are pending. The
/// order is such that a rebuild comes to the same after any step.
Task<Result<Timetable::Handed>> Timetable::hand_back() {
  if (const auto leading = co_await lead(); !leading) co_return pass_on(leading);
  Handed handed;
  auto offsets = co_await leave_levels_in_place(handed);
  if (!offsets) {
    // It reads every run, so this is where damage shows.
    const auto rebuilt = is_index_lost_ ? co_await rebuild() : pass_on(offsets);
    if (!rebuilt) co_return pass_on(rebuilt);
    offsets = co_await leave_levels_in_place(handed = {});
    if (!offsets) co_return pass_on(offsets);
  }

  // What is due is released here, so nothing that RocketMQ gets lies in an earlier slot than this.
  const std::int64_t slot_ms = options_.rocketmq_timer_precision / 1ms;
  const TimerCheck check{(wall_time_ms() / slot_ms - 1) * slot_ms, timers().next};
  while (index_.lowest_key()) {
    auto alarms = co_await take(INT64_MAX);
    if (!alarms) co_return pass_on(alarms);
    const auto settled = co_await releaser_.settle(*alarms, Releaser::Purpose::hand_back);
    if (!settled) co_return pass_on(settled);
  }
  while (true) {
    const auto copies = co_await timers().read(store_);
    if (!copies) co_return pass_on(copies);
    handed.timers += std::ranges::count_if(*copies, [](const store::QueueEntry& copy) {
      return copy.tag_code == store::timer_key(store::due_ms_of(copy.tag_code));
    });
    if (!timers().may_have_more) break;
  }

  auto done = co_await store_.sync();
  if (done) done = co_await remove_wheel(store_);
  if (done) done = co_await write_timer_check(store_, check);
  if (done) done = co_await write_delay_offsets(store_, std::move(*offsets));
  if (!done) co_return pass_on(done);
  co_return handed;
}

/// RocketMQ can be told only where each level's pending messages start. Those after the last
/// settled one stay, and count as settled from now on. Any before it become timers.
Task<Result<DelayOffsets>> Timetable::leave_levels_in_place(Handed& handed) {
  const auto known_levels = static_cast<std::int32_t>(options_.store.delay_levels.size());
  std::vector<QueueCursor> cursors(sources_.begin() + 1, sources_.begin() + 1 + known_levels);
  for (QueueCursor& cursor : cursors) co_await cursor.seek(store_, 0);
  std::vector<Offsets> staying(cursors.size());

  for (store::LogOffset start = 0; start < INT64_MAX;) {
    const auto survey = co_await index_.survey(std::max(start, floor_), INT64_MAX);
    if (!survey) co_return lose_index(survey.error());
    start = survey->end;
    for (QueueCursor& cursor : cursors) {
      Offsets& tail = staying[cursor.queue.index];
      do {
        const store::QueueOffset first = cursor.next;
        const auto entries = co_await cursor.read(store_, survey->end);
        if (!entries) co_return pass_on(entries);
        for (const store::QueueEntry& entry : *entries) {
          tail.push_back(entry.log_offset);
          const auto alarm = survey->alarms.find(entry.log_offset);
          if (alarm == survey->alarms.end() || is_settled(alarm->second)) tail.clear();
        }
        const bool has_voids = cursor.next - first != std::ssize(*entries);
        if (has_voids) tail.clear();
      } while (cursor.may_have_more);
    }
  }

  DelayOffsets offsets;
  for (std::int32_t number = 1; number <= store::max_delay_levels; ++number) {
    if (level(number).next > 0) offsets[number] = level(number).next;
    if (number > known_levels || staying[number - 1].empty()) continue;
    const Offsets& tail = staying[number - 1];
    offsets[number] -= std::ssize(tail);
    handed.delayed += std::ssize(tail);
    settled_.insert(tail.begin(), tail.end());
  }
  co_return std::move(offsets);
}

}  // namespace ramjet::broker
