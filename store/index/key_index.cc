#include "store/index/key_index.h"

#include <algorithm>

#include "runtime/blocking.h"
#include "runtime/cross_core.h"
#include "runtime/log.h"
#include "runtime/state_file.h"
#include "store/index/adoption.h"
#include "store/index/builder.h"

namespace ramjet::store::index {
namespace {

/// How long records pile up, unless a query waits for them.
constexpr Duration batch_interval = 20ms;

/// These bound what a crash undoes, and what a stop has to sync.
constexpr Duration checkpoint_interval = 30s;
constexpr EntryNumber checkpoint_every_entries = 4'000'000;

constexpr Duration longest_catch_up_at_stop = 3s;
constexpr Duration longest_retry_delay = 1min;
constexpr Duration longest_retry_delay_when_full = 4s;
constexpr Duration forever = std::chrono::years(100);

EntryNumber next_entry_of(const Note& note) {
  return note.files.empty() ? 1 : note.files.back().header.next_entry;
}

FileName last_file_of(const Note& note) { return note.files.empty() ? 0 : note.files.back().name; }

}  // namespace

KeyIndex::KeyIndex(Store& store, Geometry geometry)
    : store_(store),
      place_{store.layout(), geometry, [&store] { return store.log_start(); }},
      saved_{.geometry = geometry} {}

KeyIndex::~KeyIndex() = default;

Task<void> KeyIndex::start() {
  goal_ = store_.confirmed_end();
  const auto bytes = co_await read_state_file(store_.disk(), place_.layout.index_note_file());
  if (!bytes) {
    ask_for_rebuild(bytes.error().message);
  } else if (!bytes->has_value()) {
    must_adopt_ = true;
  } else if (auto note = decode_note(**bytes); !note) {
    ask_for_rebuild(
        fmt::format("cannot use {}: {}", place_.layout.index_note_file(), note.error().message));
  } else if (note->geometry != place_.geometry) {
    ask_for_rebuild("its files have another size");
  } else if (note->position.record > goal_) {
    ask_for_rebuild("it goes past the end of the log");
  } else {
    saved_ = std::move(*note);
  }
  following_.spawn(keep_following());
}

Task<void> KeyIndex::stop() {
  stopping_.request();
  has_work_.notify_all();
  co_await following_.drain();
  co_await store_.end_waits();
  co_await watching_.drain();
}

Task<Result<void>> KeyIndex::complete() {
  must_complete_ = true;
  co_await stop();
  if (failure_) co_return Failure(*failure_);
  co_return {};
}

Task<void> KeyIndex::keep_following() {
  Duration retry_delay = 0s;
  std::string last_warning;
  for (;;) {
    const Instant began = now();
    const bool is_last_try = stopping_.requested() && must_rebuild_;
    const Result<void> done = co_await follow();
    std::ignore = co_await build([this] {
      builder_.reset();
      return Result<void>();
    });
    if (!done && is_damage(done.error()) && !is_last_try) {
      ask_for_rebuild(done.error().message);
    } else if (!done) {
      if (done.error().message != last_warning) {
        log::warn("the key index is behind the log: {}", last_warning = done.error().message);
      }
      failure_ = done.error();
      progress_.notify_all();
    }

    if (now() - began > longest_retry_delay) {
      retry_delay = 0s;
      last_warning.clear();
    }
    if (stopping_.requested() && (!must_complete_ || !must_rebuild_ || failure_)) co_return;
    if (!done && is_out_of_space(done.error())) {
      co_await store_.spend_reserve(done.error());
      retry_delay = std::min(retry_delay, longest_retry_delay_when_full);
    }
    co_await stopping_.sleep_for(retry_delay);
    retry_delay = std::clamp<Duration>(2 * retry_delay, 1s, longest_retry_delay);
  }
}

/// Goes on until a failure, a stop or a call for a rebuild.
Task<Result<void>> KeyIndex::follow() {
  Result<void> done = co_await open();
  while (done && !must_rebuild_) {
    if (stopping_.requested()) co_return co_await finish();
    if (builder_->note().has_files_below(store_.log_start())) {
      done = co_await drop_expired();
    } else if (checkpoint_is_due()) {
      done = co_await checkpoint_if_space();
    } else if (builder_->has_reached(goal_)) {
      co_await rest();
    } else {
      done = co_await advance();
    }
  }
  co_return done;
}

Task<Result<void>> KeyIndex::open() {
  failure_.reset();
  Result<void> done = co_await make_durable_directories(store_.disk(), place_.directory());
  if (done && must_rebuild_) done = co_await save({.geometry = place_.geometry});
  if (done && must_adopt_) done = co_await adopt();
  if (!done) co_return done;
  must_rebuild_ = false;
  saved_.drop_files_below(store_.log_start());
  ++cuts_;
  next_checkpoint_ = now() + checkpoint_interval;
  builder_ = std::make_unique<Builder>(place_, saved_);
  co_return co_await build([this] { return builder_->open(); });
}

/// A note that cannot be saved for lack of space is no loss: the next start finds the same.
Task<Result<void>> KeyIndex::adopt() {
  auto note = co_await run_blocking(
      [this, end = store_.confirmed_end()] { return adopt_files(place_, end); });
  if (!note) co_return pass_on(note);
  if (!note->files.empty()) {
    auto done = co_await store_.disk().sync_directory(place_.directory());
    if (done) done = co_await store_.sync();
    if (done) done = co_await save(*note);
    if (!done && !is_out_of_space(done.error())) co_return done;
  }
  saved_ = std::move(*note);
  must_adopt_ = false;
  co_return {};
}

/// It needs no new note, and so no space: a start drops the same files from the old one.
Task<Result<void>> KeyIndex::drop_expired() {
  const LogOffset start = store_.log_start();
  saved_.drop_files_below(start);
  ++cuts_;
  co_return co_await build([this, start] { return builder_->drop_files_below(start); });
}

Task<Result<void>> KeyIndex::advance() {
  if (builder_->must_seal()) co_return co_await seal();
  // Asked first, so that the fresh keys reach at least as far.
  const LogOffset end = store_.confirmed_end();
  if (builder_->wants_fresh_keys()) builder_->give(co_await store_.take_fresh_keys());
  co_return co_await build([this, end] { return builder_->step(end); });
}

Task<void> KeyIndex::rest() {
  const LogOffset reached = builder_->note().position.record;
  if (store_.confirmed_end() == reached) {
    if (watching_.running() == 0) watching_.spawn(watch_log(reached));
    co_await (builder_->note() == saved_ ? has_work_.wait()
                                         : has_work_.wait_until(next_checkpoint_));
  } else {
    co_await has_work_.wait_until(now() + batch_interval);
    goal_ = store_.confirmed_end();
  }
}

Task<void> KeyIndex::watch_log(LogOffset offset) {
  if (co_await store_.wait_for_log_past(offset, now() + forever)) has_work_.notify_all();
}

Task<Result<void>> KeyIndex::finish() {
  const LogOffset end = store_.confirmed_end();
  if (saved_.is_sealed && saved_.position.record == end) co_return {};

  const Instant deadline = now() + (must_complete_ ? forever : longest_catch_up_at_stop);
  while (!builder_->has_reached(end) && now() < deadline) {
    if (auto advanced = co_await advance(); !advanced) co_return advanced;
  }
  if (!builder_->has_reached(end)) {
    log::warn("the key index is not complete, and will be after the next start");
  }
  if (!builder_->is_loaded()) co_return {};

  // Only RocketMQ needs the slots, and the rest of the store has better use for the last blocks.
  const auto space = co_await store_.disk().space(place_.directory());
  const bool is_tight =
      space && space->available_bytes < 2 * Geometry::place_of_slot(place_.geometry.slots);
  co_return is_tight && !must_complete_ ? co_await checkpoint_if_space() : co_await seal();
}

bool KeyIndex::checkpoint_is_due() const {
  const Note& note = builder_->note();
  if (note.position == saved_.position) return false;
  const EntryNumber saved = last_file_of(note) == last_file_of(saved_) ? next_entry_of(saved_) : 1;
  return now() >= next_checkpoint_ ||
         (!lacks_space_ && next_entry_of(note) - saved >= checkpoint_every_entries);
}

/// Searches need no note, so they go on when a full disk has no room for one.
Task<Result<void>> KeyIndex::checkpoint_if_space() {
  const auto done = co_await checkpoint();
  // A builder that has itself failed is still out of sight.
  lacks_space_ = !done && is_out_of_space(done.error()) && !is_building_;
  co_return lacks_space_ ? Result<void>() : done;
}

Task<Result<void>> KeyIndex::checkpoint() {
  next_checkpoint_ = now() + checkpoint_interval;
  if (builder_->note() == saved_) co_return {};
  auto done = co_await build([this] { return builder_->sync_entries(); });
  if (done && last_file_of(builder_->note()) != last_file_of(saved_)) {
    done = co_await store_.disk().sync_directory(place_.directory());
  }
  if (done) done = co_await store_.sync();
  if (done) done = co_await save(builder_->note());
  co_return done;
}

Task<Result<void>> KeyIndex::seal() {
  auto done = co_await checkpoint();
  if (!done || saved_.is_sealed) co_return done;
  done = co_await build([this] { return builder_->seal(); });
  if (done) done = co_await save(builder_->note());
  co_return done;
}

Task<Result<void>> KeyIndex::save(Note note) {
  auto done = co_await replace_state_file(store_.disk(), place_.layout.index_note_file(),
                                          encode_note(note));
  if (done) saved_ = std::move(note);
  co_return done;
}

template <typename Work>
Task<Result<void>> KeyIndex::build(Work work) {
  is_building_ = true;
  const Result<void> done = co_await run_blocking(work, Pool::background);
  // A builder that has failed stays out of sight until it is gone.
  if (!done) co_return done;
  is_building_ = false;
  progress_.notify_all();
  co_await next_turn();
  co_return done;
}

void KeyIndex::ask_for_rebuild(std::string_view cause) {
  log::warn("rebuilding the key index from the log: {}", cause);
  must_rebuild_ = true;
  has_work_.notify_all();
}

Task<Result<Findings>> KeyIndex::find(Query query) {
  co_return co_await call_on(home_, *this, &KeyIndex::find_here, std::move(query),
                             store_.confirmed_end());
}

Task<Result<Findings>> KeyIndex::find_here(Query query, LogOffset log_end) {
  for (bool is_retry = false;; is_retry = true) {
    const auto snapshot = co_await snapshot_for(query, log_end);
    if (!snapshot) co_return pass_on(snapshot);
    if (snapshot->files.empty()) co_return Findings();

    const std::uint64_t cuts = cuts_;
    const Semaphore::Permit alone = co_await searching_.acquire();
    auto hits = co_await run_blocking([&] { return search(place_, *snapshot, query); });
    if (must_rebuild_ || cuts != cuts_) continue;
    if (hits) {
      const Header& last = snapshot->files.back().header;
      co_return Findings{std::move(*hits), last.end_time_ms, last.end_offset};
    }
    if (is_retry || !is_damage(hits.error())) co_return pass_on(hits);
    ask_for_rebuild(hits.error().message);
  }
}

Task<Result<Snapshot>> KeyIndex::snapshot_for(const Query& query, LogOffset log_end) {
  if (goal_ < log_end) {
    goal_ = log_end;
    has_work_.notify_all();
  }
  while (is_building_ || must_rebuild_ || builder_ == nullptr || !builder_->has_reached(log_end)) {
    if (failure_) {
      co_return fail(std::errc::io_error, "the key index is behind the log: {}", failure_->message);
    }
    if (!co_await progress_.wait_until(query.deadline)) {
      co_return fail(std::errc::timed_out,
                     "the key index is still catching up with the log: try again later");
    }
  }
  co_return Snapshot{builder_->note().files,
                     builder_->newest_entry_for(hash_of(query.topic, query.kind, query.key)),
                     store_.confirmed_end()};
}

}  // namespace ramjet::store::index
