#include "broker/schedule/timetable.h"

#include <algorithm>

#include "broker/append/held_records.h"
#include "broker/schedule/rolls.h"

namespace ramjet::broker {

Timetable::Timetable(const Options& options, const CatalogView& catalog, store::Store& store,
                     protocol::Host store_host)
    : options_(options),
      catalog_(catalog),
      store_(store),
      progress_(store, store.layout().schedule_file(), store::Decision::release),
      index_(store.disk(), store.layout().own_directory() + "/timers"),
      marks_(store),
      releaser_(store, progress_, catalog, store_host, options.rocketmq_timer_precision),
      reporter_(options, store) {}

Failure Timetable::lose_index(const Error& cause) {
  is_index_lost_ = true;
  return pass_on(Result<void>(Failure(cause)), "rebuilding the timers' index from the log");
}

Task<void> Timetable::watch(std::function<void()> listener) {
  co_await store_.watch(timers().queue.topic, [this, listener](std::int32_t) {
    timers().may_have_more = true;
    listener();
  });
  co_await store_.watch(level(1).queue.topic, [this, listener](std::int32_t index) {
    level(index + 1).may_have_more = true;
    listener();
  });
  recheck_sources();
  if (store_.is_leading()) co_return;

  const store::QueueId decisions = progress_.decisions().queue;
  co_await store_.watch(decisions.topic, [this, decisions, listener](std::int32_t index) {
    if (is_leading_ || index != decisions.index) return;
    may_have_decisions_ = true;
    listener();
  });
}

bool Timetable::is_behind() const {
  return is_index_lost_ || (may_have_decisions_ && !is_leading_) ||
         std::ranges::any_of(sources_, &QueueCursor::may_have_more);
}

std::optional<std::int64_t> Timetable::next_due_ms() const {
  const std::optional<std::int64_t> key = index_.lowest_key();
  return key ? std::optional(store::due_ms_of(*key)) : std::nullopt;
}

std::int64_t Timetable::horizon_ms() const {
  return std::min(left_due_ms_, is_releasing_ || is_behind() ? stepped_ms_ : wall_time_ms());
}

/// For those who cannot rely on the listeners, which hear of an arrival a little late.
void Timetable::recheck_sources() {
  for (QueueCursor& source : sources_) source.may_have_more = true;
}

Task<Result<void>> Timetable::follow_all() {
  if (is_index_lost_) co_return co_await rebuild();
  for (QueueCursor& source : sources_) {
    if (!source.may_have_more) continue;
    if (auto followed = co_await follow(source); !followed) co_return followed;
  }
  co_return {};
}

Task<Result<void>> Timetable::follow_to_ends() {
  recheck_sources();
  co_return co_await follow_all();
}

/// Indexes the source's entries up to its present end.
Task<Result<void>> Timetable::follow(QueueCursor& source, EntryTest is_pending) {
  // A RocketMQ master's own wheel tells which timers it has rolled, and its slaves' do not.
  const bool has_been_replica = !store_.is_leading() || !marks_.is_empty();
  const bool looks_for_rolls =
      &source == &timers() && (is_index_lost_ ? has_been_replica : !is_leading_);
  for (bool is_behind = true; is_behind;) {
    co_await index_.spill_if_full();
    const store::QueueOffset start = source.next;
    auto entries = co_await source.read(store_);
    if (!entries) co_return pass_on(entries);
    std::erase_if(*entries, [&](const QueueCursor::Entry& entry) {
      return marks_.covers(alarm_of(source, entry));
    });
    if (looks_for_rolls) {
      const auto rolled = co_await find_rolled(store_, source.queue, *entries);
      if (!rolled) {
        source = {source.queue, start};
        co_return pass_on(rolled);
      }
      settled_.insert(rolled->begin(), rolled->end());
    }
    for (const QueueCursor::Entry& entry : *entries) {
      if (!is_pending || is_pending(entry)) index_.add(alarm_of(source, entry));
    }
    if (source.next > start) progress_.note_change();
    is_behind = source.next - start >= QueueCursor::entries_per_read;
  }
  co_return {};
}

Alarm Timetable::alarm_of(const QueueCursor& source, const store::QueueEntry& entry) const {
  const auto level = static_cast<std::uint8_t>(&source - sources_.data());
  return {level == 0 ? entry.tag_code : level_key(source.queue.index, entry.tag_code),
          entry.log_offset, entry.size, level};
}

/// A level counts from a store time, which is rounded down, and which stays ahead of a clock that
/// has been set back.
std::int64_t Timetable::level_key(std::int32_t index, std::int64_t due_ms) const {
  const std::vector<Duration>& delays = options_.store.delay_levels;
  if (index < std::ssize(delays)) due_ms = std::min(due_ms, wall_time_ms() + delays[index] / 1ms);
  return store::timer_key(due_ms + 1);
}

/// Takes one step's alarms from the index, and yields those that are pending.
Task<Result<std::vector<Alarm>>> Timetable::take(std::int64_t max_key) {
  auto alarms = co_await index_.take(max_key, HeldRecords::max_count, HeldRecords::max_bytes);
  if (!alarms) co_return lose_index(alarms.error());
  if (!alarms->empty()) progress_.note_change();
  for (const Alarm& alarm : *alarms) leaving_.alarms.erase(alarm.log_offset);
  std::erase_if(*alarms, [this](const Alarm& alarm) {
    return settled_.erase(alarm.log_offset) > 0 || is_settled(alarm);
  });
  co_return std::move(alarms);
}

bool Timetable::is_settled(const Alarm& alarm) const {
  return alarm.log_offset < floor_ || marks_.covers(alarm) || settled_.contains(alarm.log_offset);
}

/// All that was stored by that time must be in the index, or settled.
void Timetable::show_outlook(std::int64_t time_ms) {
  if (is_index_lost_) return;
  Reporter::Outlook outlook{.time_ms = time_ms, .floor = floor_, .next_due_ms = next_due_ms()};
  std::ranges::copy(sources_, outlook.sources.begin());
  reporter_.show(outlook);
}

/// The time is read first and the timers' queue always after it. So a recall that was acknowledged
/// before its timer's due time is in the index before that timer can be taken.
Task<Result<void>> Timetable::release_some() {
  const std::int64_t now_ms = wall_time_ms();
  is_releasing_ = true;
  timers().may_have_more = true;
  if (auto followed = co_await follow_all(); !followed) co_return followed;

  auto due = co_await take(store::timer_key(now_ms));
  if (!due) co_return pass_on(due);
  const auto taken = std::ssize(*due);
  auto released = co_await releaser_.settle(*due, Releaser::Purpose::release);
  released_ += taken - std::ssize(*due);
  for (const Alarm& alarm : *due) {
    index_.add(alarm);
    if (alarm.log_offset < leaving_.end) leaving_.alarms.emplace(alarm.log_offset, alarm);
  }
  show_outlook(now_ms);
  stepped_ms_ = now_ms;
  left_due_ms_ = next_due_ms().value_or(INT64_MAX);
  is_releasing_ = false;
  co_return released;
}

/// It goes up the log, so that the floor alone tells which alarms have been replaced.
Task<Result<bool>> Timetable::carry_some_below(store::LogOffset start) {
  if (floor_ >= start && !is_index_lost_) co_return true;
  if (floor_ >= leaving_.end || is_index_lost_) {
    if (auto followed = co_await follow_to_ends(); !followed) co_return pass_on(followed);
    auto survey = co_await index_.survey(floor_, start);
    if (!survey) co_return lose_index(survey.error());
    leaving_ = std::move(*survey);
  }

  std::vector<Alarm> alarms;
  auto next = leaving_.alarms.begin();
  for (HeldRecords step; next != leaving_.alarms.end() && !step.is_full(); ++next) {
    if (is_settled(next->second)) continue;
    step.add(next->first, next->second.size);
    alarms.push_back(next->second);
  }
  if (!leaving_.alarms.empty()) progress_.note_change();
  for (const Alarm& alarm : alarms) settled_.insert(alarm.log_offset);
  const auto carried = co_await releaser_.settle(alarms, Releaser::Purpose::carry);
  for (const Alarm& alarm : alarms) settled_.erase(alarm.log_offset);
  if (!carried) co_return pass_on(carried);

  floor_ = std::max(floor_, next == leaving_.alarms.end() ? leaving_.end : next->first);
  leaving_.alarms.erase(leaving_.alarms.begin(), next);
  settled_.erase(settled_.begin(), settled_.lower_bound(floor_));
  if (leaving_.alarms.empty()) index_.drop_below(floor_);
  co_return floor_ >= start;
}

}  // namespace ramjet::broker
