// A replica indexes what is held just as its master does, and learns from the decisions and the
// marks what has been settled. A settled alarm leaves the index when it is due, or when the floor
// rises past it.

#include <algorithm>

#include "broker/schedule/timetable.h"

namespace ramjet::broker {
namespace {

/// A master's retention settles messages long before they are due. This many are worth a survey.
constexpr std::size_t settled_per_survey = 100'000;

}  // namespace

Task<Result<void>> Timetable::keep_up() {
  const std::int64_t now_ms = wall_time_ms();
  may_have_decisions_ = false;
  // So a timer that has been carried is in the index again before its original leaves.
  const store::LogOffset end = store_.confirmed_end();
  timers().may_have_more = true;
  Result<void> done = co_await follow_all();

  QueueCursor& decisions = progress_.decisions();
  for (decisions.may_have_more = true; done && decisions.may_have_more; co_await next_turn()) {
    const auto entries = co_await decisions.read(store_, end);
    if (!entries) co_return pass_on(entries);
    for (const store::QueueEntry& decision : *entries) {
      if (settled_by(decision) >= floor_) settled_.insert(settled_by(decision));
    }
    if (!entries->empty()) progress_.note_change();
    if (!store_.is_leading()) done = co_await sweep();
  }
  if (done) show_outlook(now_ms);
  co_return done;
}

/// Clears the index up to the first message that is pending. The log does not tell when a master
/// is done with a recall, so one that is due is noted here as it is there.
Task<Result<void>> Timetable::sweep() {
  const std::int64_t max_key = store::timer_key(wall_time_ms());
  for (bool is_at_pending = false;
       !is_at_pending && index_.lowest_key().value_or(INT64_MAX) <= max_key; co_await next_turn()) {
    const auto due = co_await take(max_key);
    if (!due) co_return pass_on(due);
    const auto pending = std::ranges::find_if_not(*due, &Alarm::is_recall);
    is_at_pending = pending != due->end();
    std::vector<Alarm> recalls(due->begin(), pending);
    const auto noted = co_await releaser_.settle(recalls, Releaser::Purpose::release);
    recalls.insert(recalls.end(), pending, due->end());
    for (const Alarm& alarm : recalls) index_.add(alarm);
    if (!noted) co_return noted;
  }
  if (settled_.size() < 2 * settled_above_floor_ + settled_per_survey) co_return {};
  co_return co_await raise_floor(INT64_MAX);
}

/// Up to the first message that is pending.
Task<Result<void>> Timetable::raise_floor(store::LogOffset limit) {
  limit = std::min(limit, store_.confirmed_end());
  if (auto followed = co_await follow_to_ends(); !followed) co_return followed;
  const store::LogOffset before = floor_;
  for (bool is_at_pending = false; floor_ < limit && !is_at_pending;) {
    const auto survey = co_await index_.survey(floor_, limit);
    if (!survey) co_return lose_index(survey.error());
    const auto pending = std::ranges::find_if(
        survey->alarms, [this](const auto& found) { return !is_settled(found.second); });
    is_at_pending = pending != survey->alarms.end();
    floor_ = is_at_pending ? pending->first : survey->end;
  }
  settled_.erase(settled_.begin(), settled_.lower_bound(floor_));
  settled_above_floor_ = settled_.size();
  index_.drop_below(floor_);
  if (floor_ > before) progress_.note_change();
  co_return {};
}

/// The decisions come first, or they would name alarms that the marks had removed already.
Task<Result<void>> Timetable::heed(const ReleaseMarks::Report& report) {
  auto done = co_await keep_up();
  if (done) done = co_await marks_.raise(report, sources_, next_due_ms());
  if (!marks_.is_saved()) progress_.note_change();
  if (done) done = co_await sweep();
  co_return done;
}

Task<Result<void>> Timetable::forget_below(store::LogOffset start) {
  auto done = co_await keep_up();
  if (done) done = co_await raise_floor(start);
  if (done && floor_ < start) co_return still_held("delayed message", store_, floor_);
  co_return done;
}

Task<Result<void>> Timetable::lead() {
  if (is_leading_) co_return {};
  RAMJET_ASSERT(store_.is_leading());
  recheck_sources();
  auto done = co_await keep_up();
  is_leading_ = done.has_value();
  co_return done;
}

}  // namespace ramjet::broker
