// How the timetable outlasts a restart: by its saved state, or else by a rebuild from the queues.

#include <algorithm>

#include "broker/schedule/timetable.h"

namespace ramjet::broker {

Task<Result<void>> Timetable::open() {
  sources_.push_back({.queue = {catalog_.find_topic(store::timer_topic)->id, 0}});
  for (std::int32_t index = 0; index < store::max_delay_levels; ++index) {
    sources_.push_back({.queue = {catalog_.find_topic(store::level_topic)->id, index}});
  }

  if (auto loaded = co_await marks_.load(); !loaded) co_return loaded;
  const auto saved = co_await progress_.load();
  if (!saved) co_return pass_on(saved);
  if (saved->has_value()) {
    const auto restored = co_await restore(**saved);
    if (restored) co_return {};
    if (auto gone = co_await progress_.discard(restored.error().message); !gone) co_return gone;
  }
  protocol::ByteReader nothing("");
  floor_ = 0;
  releaser_.restore(nothing);
  reporter_.restore(nothing);
  if (auto emptied = co_await index_.restore(nothing); !emptied) co_return emptied;
  co_return co_await rebuild();
}

Task<Result<Timetable::Sealed>> Timetable::seal() {
  if (is_index_lost_) {
    if (const auto rebuilt = co_await rebuild(); !rebuilt) co_return pass_on(rebuilt);
  }
  Buffer state;
  state.append_big_endian(hash_of_levels());
  for (const QueueCursor& source : sources_) state.append_big_endian(source.next);
  state.append_big_endian(floor_);
  state.append_big_endian<std::int64_t>(std::ssize(settled_));
  for (const store::LogOffset offset : settled_) state.append_big_endian(offset);
  releaser_.describe(state);
  reporter_.describe(state);
  Sealed sealed{.files = index_.describe(state)};
  sealed.state = progress_.seal(state);
  co_return std::move(sealed);
}

Task<Result<void>> Timetable::save(Sealed sealed) {
  auto done = co_await index_.sync_created(sealed.files);
  if (!done) co_return lose_index(done.error());
  // Old marks are still true, and retention must not wait for space.
  done = co_await marks_.save();
  if (done || is_out_of_space(done.error()))
    done = co_await progress_.save(std::move(sealed.state));
  if (done) done = co_await index_.remove_finished(sealed.files);
  co_return done;
}

Task<Result<void>> Timetable::restore(std::string_view saved) {
  protocol::ByteReader state(saved);
  // The reporter relies on no alarm being later than its queue's entry, which a recovery remakes.
  if (state.number<std::uint32_t>() != hash_of_levels())
    co_return fail(std::errc::bad_message, "store.delay_levels has changed");
  for (QueueCursor& source : sources_) {
    if (!co_await source.seek(store_, state.number<store::QueueOffset>()))
      co_return fail(std::errc::bad_message, "it is ahead of the log");
  }
  floor_ = state.number<store::LogOffset>();
  for (auto count = state.number<std::int64_t>(); count > 0 && !state.overran(); --count) {
    settled_.insert(state.number<store::LogOffset>());
  }
  releaser_.restore(state);
  reporter_.restore(state);
  co_return co_await index_.restore(state);
}

std::uint32_t Timetable::hash_of_levels() const {
  Buffer delays;
  for (const Duration delay : options_.store.delay_levels)
    delays.append_big_endian<std::int64_t>(delay / 1ms);
  return protocol::masked_crc(delays.view());
}

/// Pending is what RocketMQ had not settled when it last had the store, or has come since, and
/// that no decision names and no mark covers.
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

  store::LogOffset oldest = store_.confirmed_end();
  for (const QueueCursor& source : sources_) {
    const auto first = co_await store_.entries_of(source.queue, source.next, 1);
    if (!first) co_return pass_on(first);
    if (!first->empty())
      oldest = std::min(oldest, first->at(0).is_void() ? 0 : first->at(0).log_offset);
  }
  const auto settled = co_await settled_since(oldest);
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
Task<Result<Timetable::Offsets>> Timetable::settled_since(store::LogOffset place) {
  QueueCursor& decisions = progress_.decisions();
  if (const auto found = co_await decisions.seek_in_log(store_, place); !found)
    co_return pass_on(found);
  Offsets settled;
  while (decisions.may_have_more) {
    const auto entries = co_await decisions.read(store_);
    if (!entries) co_return pass_on(entries);
    for (const store::QueueEntry& entry : *entries) settled.push_back(settled_by(entry));
  }
  std::ranges::sort(settled);
  co_return std::move(settled);
}

}  // namespace ramjet::broker
