#include "broker/schedule/timetable.h"

#include <algorithm>

#include "broker/append/held_records.h"
#include "runtime/log.h"

namespace ramjet::broker {

Timetable::Timetable(const Options& options, const CatalogView& catalog, store::Store& store,
                     protocol::Host store_host)
    : options_(options),
      catalog_(catalog),
      store_(store),
      progress_(store, store.layout().schedule_file(), store::Decision::release),
      index_(store.disk(), store.layout().own_directory() + "/timers"),
      releaser_(store, catalog, store_host, options.rocketmq_timer_precision) {}

Task<Result<void>> Timetable::open() {
  sources_.push_back({.queue = {catalog_.find_topic(store::timer_topic)->id, 0}});
  for (std::int32_t index = 0; index < store::max_delay_levels; ++index) {
    sources_.push_back({.queue = {catalog_.find_topic(store::level_topic)->id, index}});
  }

  auto saved = co_await progress_.load();
  if (!saved) co_return pass_on(saved);
  if (saved->has_value()) {
    const auto restored = co_await restore(std::move(**saved));
    if (restored) co_return {};
    if (auto gone = co_await progress_.discard(restored.error().message); !gone) co_return gone;
  }
  protocol::ByteReader nothing("");
  floor_ = 0;
  releaser_.restore(nothing);
  if (auto emptied = co_await index_.restore(nothing); !emptied) co_return emptied;
  co_return co_await rebuild();
}

Task<Result<void>> Timetable::restore(Progress::Saved saved) {
  protocol::ByteReader state(saved.state);
  for (QueueCursor& source : sources_) {
    if (!co_await source.seek(store_, state.number<store::QueueOffset>()))
      co_return fail(std::errc::bad_message, "it is ahead of the log");
  }
  floor_ = state.number<store::LogOffset>();
  for (auto count = state.number<std::int64_t>(); count > 0 && !state.overran(); --count) {
    settled_.insert(state.number<store::LogOffset>());
  }
  releaser_.restore(state);
  if (auto restored = co_await index_.restore(state); !restored) co_return restored;

  const auto since = co_await settled_since(saved.decisions);
  if (!since) co_return pass_on(since);
  settled_.insert(since->begin(), since->end());
  if (!since->empty()) progress_.note_change();
  co_return {};
}

/// Pending is what RocketMQ had not settled when it last had the store, or has come since, and
/// that no decision names.
Task<Result<void>> Timetable::rebuild() {
  is_index_lost_ = true;
  index_.clear();
  settled_.clear();
  leaving_ = {};
  const auto wheel = co_await seek_to_rocketmqs_places();
  if (!wheel) co_return pass_on(wheel);
  const store::QueueOffset first_unseen = timers().next;
  if (!wheel->empty()) {
    if (auto found = co_await timers().seek_in_log(store_, wheel->front()); !found) co_return found;
    timers().next = std::min(timers().next, first_unseen);
  }

  store::LogOffset oldest = INT64_MAX;
  for (const QueueCursor& source : sources_) {
    const auto first = co_await store_.entries_of(source.queue, source.next, 1);
    if (!first) co_return pass_on(first);
    if (!first->empty())
      oldest = std::min(oldest, first->at(0).is_void() ? 0 : first->at(0).log_offset);
  }
  QueueCursor decisions{progress_.decisions()};
  if (auto found = co_await decisions.seek_in_log(store_, oldest); !found) co_return found;
  const auto settled = co_await settled_since(decisions);
  if (!settled) co_return pass_on(settled);

  for (QueueCursor& source : sources_) {
    const auto is_pending = [&](const QueueCursor::Entry& entry) {
      return !std::ranges::binary_search(*settled, entry.log_offset) &&
             (&source != &timers() || entry.queue_offset >= first_unseen ||
              std::ranges::binary_search(*wheel, entry.log_offset));
    };
    if (auto followed = co_await follow(source, is_pending); !followed) co_return followed;
  }
  is_index_lost_ = false;
  progress_.note_change();
  co_return {};
}

/// Yields the timers before that place that wait in RocketMQ's wheel.
Task<Result<Timetable::Offsets>> Timetable::seek_to_rocketmqs_places() {
  auto check = co_await read_timer_check(store_);
  if (!check) co_return pass_on(check);
  auto offsets = co_await read_delay_offsets(store_);
  if (!offsets) co_return pass_on(offsets);

  // A power cut may have left a file ahead of its queue. A later rebuild must not skip the
  // messages that get those offsets.
  Result<void> corrected;
  if (!co_await timers().seek(store_, check->queue_offset))
    corrected = co_await write_timer_check(store_, {check->read_time_ms, timers().next});
  for (std::int32_t number = 1; number <= store::max_delay_levels && corrected; ++number) {
    if (co_await level(number).seek(store_, offsets->contains(number) ? offsets->at(number) : 0))
      continue;
    offsets->at(number) = level(number).next;
    corrected = co_await write_delay_offsets(store_, *offsets);
  }
  if (!corrected) co_return pass_on(corrected);
  co_return co_await read_wheel(store_, *check);
}

/// Sorted.
Task<Result<Timetable::Offsets>> Timetable::settled_since(QueueCursor decisions) {
  Offsets settled;
  while (decisions.may_have_more) {
    const auto entries = co_await decisions.read(store_);
    if (!entries) co_return pass_on(entries);
    for (const store::QueueEntry& entry : *entries) settled.push_back(settled_by(entry));
  }
  std::ranges::sort(settled);
  co_return std::move(settled);
}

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
  for (QueueCursor& source : sources_) source.may_have_more = true;
}

bool Timetable::is_behind() const {
  return is_index_lost_ || std::ranges::any_of(sources_, &QueueCursor::may_have_more);
}

std::optional<std::int64_t> Timetable::next_due_ms() const {
  const std::optional<std::int64_t> key = index_.lowest_key();
  return key ? std::optional(store::due_ms_of(*key)) : std::nullopt;
}

Task<Result<void>> Timetable::follow_all() {
  if (is_index_lost_) co_return co_await rebuild();
  for (QueueCursor& source : sources_) {
    if (!source.may_have_more) continue;
    if (auto followed = co_await follow(source); !followed) co_return followed;
  }
  co_return {};
}

/// Indexes the source's entries up to its present end.
Task<Result<void>> Timetable::follow(QueueCursor& source, Filter is_pending) {
  for (bool is_behind = true; is_behind;) {
    co_await index_.spill_if_full();
    const store::QueueOffset start = source.next;
    const auto entries = co_await source.read(store_);
    if (!entries) co_return pass_on(entries);
    for (const QueueCursor::Entry& entry : *entries) {
      if (is_pending && !is_pending(entry)) continue;
      const std::int64_t key =
          &source == &timers() ? entry.tag_code : level_key(source.queue.index, entry.tag_code);
      index_.add({key, entry.log_offset, entry.size});
    }
    if (source.next > start) progress_.note_change();
    is_behind = source.next - start == QueueCursor::entries_per_read;
  }
  co_return {};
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
    return settled_.erase(alarm.log_offset) > 0 || alarm.log_offset < floor_;
  });
  co_return std::move(alarms);
}

/// The time is read first and the timers' queue always after it. So a recall that was acknowledged
/// before its timer's due time is in the index before that timer can be taken.
Task<Result<void>> Timetable::release_some() {
  const std::int64_t max_key = store::timer_key(wall_time_ms());
  timers().may_have_more = true;
  if (auto followed = co_await follow_all(); !followed) co_return followed;

  auto due = co_await take(max_key);
  if (!due) co_return pass_on(due);
  auto released = co_await releaser_.settle(*due, Releaser::Purpose::release);
  for (const Alarm& alarm : *due) {
    index_.add(alarm);
    if (alarm.log_offset < leaving_.end) leaving_.alarms.emplace(alarm.log_offset, alarm);
  }
  co_return released;
}

/// It goes up the log, so that the floor alone tells which alarms have been replaced.
Task<Result<bool>> Timetable::carry_some_below(store::LogOffset start) {
  if (floor_ >= start && !is_index_lost_) co_return true;
  if (floor_ >= leaving_.end || is_index_lost_) {
    for (QueueCursor& source : sources_) source.may_have_more = true;
    if (auto followed = co_await follow_all(); !followed) co_return pass_on(followed);
    auto survey = co_await index_.survey(floor_, start);
    if (!survey) co_return lose_index(survey.error());
    leaving_ = std::move(*survey);
  }

  std::vector<Alarm> alarms;
  auto next = leaving_.alarms.begin();
  for (HeldRecords step; next != leaving_.alarms.end() && !step.is_full(); ++next) {
    if (settled_.contains(next->first)) continue;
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

Task<Result<Timetable::Sealed>> Timetable::seal() {
  if (is_index_lost_) {
    if (const auto rebuilt = co_await rebuild(); !rebuilt) co_return pass_on(rebuilt);
  }
  Buffer state;
  for (const QueueCursor& source : sources_) state.append_big_endian(source.next);
  state.append_big_endian(floor_);
  state.append_big_endian<std::int64_t>(std::ssize(settled_));
  for (const store::LogOffset offset : settled_) state.append_big_endian(offset);
  releaser_.describe(state);
  Sealed sealed{.files = index_.describe(state)};
  sealed.state = co_await progress_.seal(std::move(state));
  co_return std::move(sealed);
}

Task<Result<void>> Timetable::save(Sealed sealed) {
  auto done = co_await index_.sync_created(sealed.files);
  if (!done) co_return lose_index(done.error());
  done = co_await progress_.save(std::move(sealed.state));
  if (done) done = co_await index_.remove_finished(sealed.files);
  co_return done;
}

}  // namespace ramjet::broker
