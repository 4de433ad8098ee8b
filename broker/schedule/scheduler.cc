#include "broker/schedule/scheduler.h"

#include <algorithm>

#include "runtime/log.h"

namespace ramjet::broker {
namespace {

constexpr Duration save_delay = 5s;
constexpr Duration retry_delay = 1s;
/// Due times are by the wall clock, which may be set forward during a sleep.
constexpr Duration longest_sleep = 5s;

constexpr std::size_t entries_per_read = 8192;
/// One step must not hold up the core, or the sends that wait behind it for the writer.
constexpr std::size_t alarms_per_step = 512;
constexpr std::size_t bytes_per_step = 512_KiB;

constexpr std::size_t timer_source = 0;
constexpr std::size_t first_level_source = 1;

}  // namespace

Scheduler::Scheduler(const Options& options, Catalog& catalog, store::Store& store,
                     protocol::Host store_host)
    : LazySaver(save_delay),
      delay_levels_(options.store.delay_levels),
      catalog_(catalog),
      store_(store),
      progress_(store, "schedule", store::Decision::release),
      index_(store.disk(), store.layout().own_directory() + "/timers"),
      releaser_(store, catalog.view(), store_host) {}

Task<Result<void>> Scheduler::start() {
  const store::TopicId timers = catalog_.view().find_topic(store::timer_topic)->id;
  const store::TopicId levels = catalog_.view().find_topic(store::level_topic)->id;
  sources_.push_back({.queue = {timers, 0}});
  for (std::int32_t index = 0; index < store::max_delay_levels; ++index) {
    sources_.push_back({.queue = {levels, index}});
  }
  if (auto restored = co_await restore(); !restored) co_return restored;

  co_await store_.watch(timers, [this](std::int32_t) { note_arrival(timer_source); });
  co_await store_.watch(levels,
                        [this](std::int32_t index) { note_arrival(first_level_source + index); });
  running_.spawn(run());
  co_return {};
}

Task<Result<void>> Scheduler::stop() {
  stopping_.request();
  arrived_.notify_all();
  co_await running_.drain();
  co_return co_await LazySaver::stop();
}

Task<Result<void>> Scheduler::restore() {
  const auto loaded = co_await progress_.load();
  if (!loaded) co_return pass_on(loaded);
  already_released_.insert(loaded->settled.begin(), loaded->settled.end());

  protocol::ByteReader state(loaded->state);
  for (Source& source : sources_) {
    source.indexed_end = state.number<store::QueueOffset>();
    if (source.indexed_end > 0 && source.indexed_end > (co_await store_.range_of(source.queue)).max)
      co_return progress_.damaged();
  }
  for (auto count = state.number<std::int64_t>(); count > 0 && !state.overran(); --count) {
    already_released_.insert(state.number<store::LogOffset>());
  }
  releaser_.restore(state);
  const auto restored = co_await index_.restore(state);
  if (!restored) co_return pass_on(restored, progress_.damaged().value().message);
  co_return {};
}

Task<Result<void>> Scheduler::save() {
  std::string sealed;
  TimerIndex::FileChanges files;
  {
    const Semaphore::Permit between_steps = co_await stepping_.acquire();
    Buffer state;
    for (const Source& source : sources_) state.append_big_endian(source.indexed_end);
    state.append_big_endian<std::int64_t>(std::ssize(already_released_));
    for (const store::LogOffset offset : already_released_) state.append_big_endian(offset);
    releaser_.describe(state);
    files = index_.describe(state);
    sealed = co_await progress_.seal(std::move(state));
  }
  auto done = co_await index_.sync_created(files);
  if (done) done = co_await progress_.save(std::move(sealed));
  if (done) done = co_await index_.remove_finished(files);
  co_return done;
}

Task<void> Scheduler::run() {
  while (!stopping_.requested()) {
    if (const auto stepped = co_await step(); !stepped) {
      log::warn("delayed messages have to wait: {}", stepped.error().message);
      co_await stopping_.sleep_for(retry_delay);
    } else {
      co_await wait_for_work();
    }
  }
}

Task<void> Scheduler::wait_for_work() {
  const std::optional<std::int64_t> key = index_.lowest_key();
  if (stopping_.requested() || std::ranges::any_of(sources_, &Source::may_have_more)) {
    co_await next_turn();
  } else if (key) {
    const Duration left =
        store::due_ms_of(*key) * 1ms - std::chrono::system_clock::now().time_since_epoch();
    co_await arrived_.wait_until(now() + std::min(left, longest_sleep));
  } else {
    co_await arrived_.wait();
  }
}

/// The time is read first and the timers' queue always after it. So a recall that was acknowledged
/// before its timer's due time is in the index before that timer can be taken.
Task<Result<void>> Scheduler::step() {
  const Semaphore::Permit alone = co_await stepping_.acquire();
  const std::int64_t max_key = store::timer_key(wall_time_ms());
  sources_[timer_source].may_have_more = true;
  for (Source& source : sources_) {
    if (!source.may_have_more) continue;
    if (auto followed = co_await follow(source); !followed) co_return followed;
  }

  auto due = co_await index_.take(max_key, alarms_per_step, bytes_per_step);
  if (!due)
    co_return pass_on(
        due,
        "if this lasts, stop the broker and remove ramjet/schedule, and the index will be rebuilt");
  if (due->empty()) co_return {};
  note_change();
  std::erase_if(
      *due, [this](const Alarm& alarm) { return already_released_.erase(alarm.log_offset) > 0; });
  auto released = co_await releaser_.release(*due);
  for (const Alarm& alarm : *due) index_.add(alarm);
  co_return released;
}

/// Indexes the source's entries up to its present end.
Task<Result<void>> Scheduler::follow(Source& source) {
  const bool is_level = &source != &sources_[timer_source];
  for (bool is_behind = true; is_behind;) {
    co_await index_.spill_if_full();
    source.may_have_more = false;
    const auto entries =
        co_await store_.entries_of(source.queue, source.indexed_end, entries_per_read);
    is_behind = !entries || entries->size() == entries_per_read;
    source.may_have_more |= is_behind;
    if (!entries) co_return pass_on(entries);

    for (const auto& [log_offset, size, tag_code] : *entries) {
      index_.add({is_level ? level_key(source.queue.index, tag_code) : tag_code, log_offset, size});
    }
    source.indexed_end += std::ssize(*entries);
    if (!entries->empty()) note_change();
  }
  co_return {};
}

/// A level counts from a store time, which is rounded down, and which stays ahead of a clock that
/// has been set back.
std::int64_t Scheduler::level_key(std::int32_t index, std::int64_t due_ms) const {
  if (index < std::ssize(delay_levels_))
    due_ms = std::min(due_ms, wall_time_ms() + delay_levels_[index] / 1ms);
  return store::timer_key(due_ms + 1);
}

void Scheduler::note_arrival(std::size_t source) {
  sources_[source].may_have_more = true;
  arrived_.notify_all();
}

}  // namespace ramjet::broker
