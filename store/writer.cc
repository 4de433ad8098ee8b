#include "store/writer.h"

#include "runtime/channel.h"
#include "runtime/log.h"

namespace ramjet::store {
namespace {

using Outcome = AppendBatch::Outcome;

/// Past this, a larger write saves nothing, and only delays the first batch in it.
constexpr LogOffset full_group_bytes = 2_MiB;

/// A batch is in the cache of the core that made it, and what the writer stamps is far apart.
void prefetch(AppendBatch& batch, std::span<const std::uint32_t> next_runs) {
  constexpr std::size_t distance = 4;
  if (next_runs.size() <= 2 * distance) return;
  const AppendBatch::Run& later = batch.runs()[next_runs[2 * distance]];
  __builtin_prefetch(&later, 1);
  __builtin_prefetch(&later.log_offset, 1);
  const AppendBatch::Run& soon = batch.runs()[next_runs[distance]];
  for (std::size_t at = 0; at < std::min<std::size_t>(soon.bytes, 512); at += cache_line_bytes) {
    __builtin_prefetch(&batch.bytes()[soon.first_byte + at], 1);
  }
}

}  // namespace

void Writer::Append::fail(const Error& cause) {
  for (AppendBatch::Run& run : batch.runs()) batch.fail(run, cause);
  settled.notify_all();
}

Writer::Writer(const Options& options, CommitLog& log, Sequencer& sequencer, Queues& queues,
               const Reserve& reserve, std::function<void()> on_failure)
    : flush_(options.flush),
      waits_for_replicas_(options.waits_for_replicas),
      has_key_index_(options.key_index),
      headroom_(static_cast<std::int64_t>(options.segment_size / 16)),
      log_(log),
      sequencer_(sequencer),
      queues_(queues),
      reserve_(reserve),
      on_failure_(std::move(on_failure)),
      is_leading_(!options.follows),
      syncer_(options, log, progress_,
              [this](Result<void> synced) { std::ignore = note(std::move(synced)); }) {
  if (options.follows) {
    refusal_of_appends_ = fail(std::errc::read_only_file_system, "it is a replica's").value();
  }
}

void Writer::start(Syncer::Marks marks, LogOffset released_end) {
  if (waits_for_replicas_) replicated_end_ = released_end;
  release({}, released_end);
  writing_.spawn(keep_writing());
  syncer_.start(std::move(marks));
}

Task<void> Writer::stop() {
  stopping_ = true;
  may_write_.notify_all();
  co_await writing_.drain();
  // Sends that were dismissed may have left their groups.
  for (const Group& group : unconfirmed_) RAMJET_ASSERT(group.appends.empty());
  RAMJET_ASSERT(unplaced_.empty());
  co_await syncer_.stop();
}

Task<void> Writer::append(AppendBatch* batch) {
  RAMJET_ASSERT(!stopping_);
  Append append{.batch = *batch};
  if (const Error* refusal = refusal_of_all()) co_return append.fail(*refusal);
  unplaced_.push_back(&append);
  may_write_.notify_all();
  co_await append.settled.wait();
}

Task<Result<void>> Writer::sync() {
  co_return co_await sync_and_release(waits_for_replicas_ ? released_end() : sequenced_end());
}

Task<Result<void>> Writer::settle() { co_return co_await sync_and_release(sequenced_end()); }

Task<Result<void>> Writer::sync_and_release(LogOffset end) {
  // A follower's log may be cut meanwhile, and grow again.
  for (LogOffset target = log_.end(); !failure_; target = std::min(target, log_.end())) {
    if (abandonment_ && released_end() < end) co_return Failure(*abandonment_);
    if (log_.synced_end() >= target && released_end() >= end) {
      co_return co_await syncer_.keep_confirmed_end();
    }
    syncer_.hurry_to(target);
    co_await progress_.wait();
  }
  co_return Failure(*failure_);
}

LogOffset Writer::durable_end() const {
  return flush_ == Flush::sync ? log_.synced_end() : log_.written_end();
}

Task<bool> Writer::wait_for_release_past(LogOffset offset, Instant deadline) {
  while (released_end() <= offset && !waits_are_over_) {
    if (!co_await progress_.wait_until(deadline)) break;
  }
  co_return released_end() > offset;
}

void Writer::end_waits() {
  waits_are_over_ = true;
  progress_.notify_all();
}

void Writer::allow_entries(std::uint64_t limit) {
  entry_limit_ = limit;
  refusal_at_limit_.reset();
  may_write_.notify_all();
  progress_.notify_all();
}

void Writer::refuse_at_limit(Error cause) {
  refusal_at_limit_ = std::move(cause);
  may_write_.notify_all();
}

void Writer::give_up(Error cause) {
  if (failure_) return;
  log::error("the store takes no more messages: {}", cause.message);
  failure_ = cause;
  syncer_.halt();
  refuse_appends(std::move(cause));
  release_confirmed();
  on_failure_();
}

const Error* Writer::cause_of_end() const {
  if (failure_) return &*failure_;
  return abandonment_ ? &*abandonment_ : nullptr;
}

Task<Result<void>> Writer::lead() {
  while (cause_of_end() == nullptr && released_end() < log_.end()) co_await progress_.wait();
  if (const Error* cause = cause_of_end()) co_return Failure(*cause);
  refusal_of_appends_.reset();
  is_leading_.store(true, std::memory_order_release);
  progress_.notify_all();
  co_return {};
}

void Writer::confirm(LogOffset offset) {
  offset = std::min(offset, log_.end());
  if (offset <= replicated_end_) return;
  replicated_end_ = offset;
  release_confirmed();
}

std::optional<ReplicatedLog::Wait> Writer::longest_wait() const {
  if (unconfirmed_.empty() || unconfirmed_.front().end > durable_end()) return std::nullopt;
  return {{unconfirmed_.front().end, unconfirmed_.front().began}};
}

void Writer::excuse(LogOffset end, Shortfall shortfall) {
  RAMJET_ASSERT(is_leading() && end <= durable_end());
  for (const Group& group : unconfirmed_) {
    if (group.end > end) break;
    for (Append* append : group.appends) {
      for (AppendBatch::Run& run : append->batch.runs()) run.shortfall = shortfall;
    }
  }
  confirm(end);
}

/// A refusal must not wait behind what is not confirmed.
void Writer::refuse_appends(std::optional<Error> cause) {
  if (!cause && !is_leading()) return;
  refusal_of_appends_ = std::move(cause);
  if (!refusal_of_appends_) return;
  for (Append* append : std::exchange(unplaced_, {})) append->fail(*refusal_of_appends_);
}

void Writer::dismiss_sends(const Error& cause) {
  const auto dismiss = [&cause](Append* append) {
    if (append->batch.may_be_dismissed) append->fail(cause);
    return append->batch.may_be_dismissed;
  };
  std::erase_if(unplaced_, dismiss);
  for (Group& group : unconfirmed_) std::erase_if(group.appends, dismiss);
  dismissal_ = cause;
}

void Writer::abandon(Error cause) {
  if (abandonment_) return;
  cause.code = std::make_error_code(std::errc::operation_canceled);
  abandonment_ = cause;
  refuse_appends(std::move(cause));
  release_confirmed();
}

Task<Result<void>> Writer::truncate(LogOffset end) {
  if (end < std::min(replicated_end_, log_.end())) {
    co_return fail(std::errc::operation_not_permitted,
                   "the log cannot be cut at offset {}, since it is confirmed up to {}", end,
                   std::min(replicated_end_, log_.end()));
  }
  const Semaphore::Permit no_sync = co_await syncer_.pause();
  if (const Error* cause = cause_of_end()) co_return Failure(*cause);
  // What stays counts as synced afterwards.
  auto done = co_await log_.sync();
  if (done) done = co_await syncer_.lower_synced_mark(end);
  if (done) done = co_await log_.truncate(end);
  co_return note(std::move(done));
}

Task<Result<void>> Writer::jump_to(LogOffset end) {
  const Semaphore::Permit no_sync = co_await syncer_.pause();
  // These move first, or the follower would take what lies between for records.
  replicated_end_ = std::max(replicated_end_, end);
  released_end_.store(end, std::memory_order_release);
  syncer_.note_confirmed(end);
  co_return note(co_await log_.resume_at(end));
}

Task<Result<void>> Writer::write() {
  if (failure_) co_return Failure(*failure_);
  co_return note(co_await log_.write());
}

void Writer::release(Dispatches dispatches, LogOffset end) {
  queues_.dispatch(std::move(dispatches));
  released_end_.store(end, std::memory_order_release);
  syncer_.note_confirmed(end);
  progress_.notify_all();
}

Task<void> Writer::keep_writing() {
  while (!stopping_) {
    if (unplaced_.empty() || (is_at_limit() && !refusal_at_limit_)) {
      co_await may_write_.wait();
    } else {
      // This core's own batch is on its way too.
      co_await end_of_turn();
      if (!unplaced_.empty()) co_await write_group();
    }
  }
}

Task<void> Writer::write_group() {
  const Instant began = now();
  const LogOffset start = log_.end();
  Group group{.start = start, .began = began};
  dismissal_.reset();
  while (!unplaced_.empty() && log_.end() - start < full_group_bytes) {
    group.appends.push_back(unplaced_.front());
    unplaced_.pop_front();
    co_await place(group.appends.back()->batch);
  }
  group.end = log_.end();
  if (group.end > start) write_sizes_.add(group.end - start);
  group.dispatches = sequencer_.take_dispatches();
  // Copied, so that the next keys find room.
  group.keys = keys_;
  keys_.clear();
  unconfirmed_.push_back(std::move(group));
  if (const auto cause = dismissal_) dismiss_sends(*cause);
  own_time_ += now() - began;

  if (!co_await write()) release_confirmed();
  busy_time_ += now() - began;
}

Task<void> Writer::place(AppendBatch& batch) {
  const std::int64_t store_time_ms = sequencer_.advance_store_time(wall_time_ms());
  const std::int64_t spare = batch.is_essential ? 0 : headroom_;
  const std::span<const std::uint32_t> order = batch.log_order();
  for (std::size_t i = 0; i < order.size(); ++i) {
    prefetch(batch, order.subspan(i));
    AppendBatch::Run& run = batch.runs()[order[i]];
    if (const Error* refusal = refusal_of(batch)) {
      batch.fail(run, *refusal);
    } else if (!sequencer_.is_open(run.queue.topic) ||
               (run.drops && !sequencer_.is_open(*run.drops))) {
      // Replay goes by the name, so a second drop would take the topic's successor.
      run.outcome = Outcome::topic_dropped;
    } else if (run.bytes > log_.max_append_bytes()) {
      run.outcome = Outcome::larger_than_segment;
    } else if (log_.has_room_for(run.bytes, spare)) {
      place_run(batch, run, store_time_ms);
    } else if (const auto room = co_await log_.make_room_for(run.bytes, spare);
               !room || refusal_of_all() != nullptr) {
      batch.fail(run, room ? *refusal_of_all() : room.error());
    } else {
      log_.end_segment_unless_it_holds(run.bytes);
      place_run(batch, run, store_time_ms);
    }
  }
}

const Error* Writer::refusal_of_all() const {
  if (const Error* cause = cause_of_end()) return cause;
  return refusal_of_appends_ ? &*refusal_of_appends_ : nullptr;
}

const Error* Writer::refusal_of(const AppendBatch& batch) const {
  if (const Error* refusal = refusal_of_all()) return refusal;
  if (refusal_at_limit_ && is_at_limit()) return &*refusal_at_limit_;
  if (batch.is_essential) return nullptr;
  if (refusal_of_sends_) return &*refusal_of_sends_;
  return reserve_.shortage() ? &*reserve_.shortage() : nullptr;
}

void Writer::place_run(AppendBatch& batch, AppendBatch::Run& run, std::int64_t store_time_ms) {
  const std::span<char> bytes = batch.bytes().subspan(run.first_byte, run.bytes);
  run.outcome = Outcome::stored;
  run.queue_offset = sequencer_.next_offset(run.queue);
  run.log_offset = log_.end();

  std::int64_t position = 0;
  for (const auto& [size, tag_code] : batch.records_of(run)) {
    const QueueEntry entry{run.log_offset + position, size, tag_code};
    const QueueOffset queue_offset = sequencer_.assign(run.queue, entry);
    protocol::stamp(&bytes[position], queue_offset, entry.log_offset, store_time_ms);
    if (run.settles != 0) sequencer_.decide(run.decision, run.settles, entry);
    position += size;
  }
  if (has_key_index_) {
    for (const index::HashedKey& key : batch.keys_of(run)) {
      keys_.push_back({key.hash, run.log_offset + key.log_offset, store_time_ms});
    }
  }
  log_.append({bytes.data(), bytes.size()});
  if (run.drops) sequencer_.drop_topic(*run.drops);
}

/// Takes the outcome of each change to the log's files.
Result<void> Writer::note(Result<void> outcome) {
  outcome ? release_confirmed() : give_up(outcome.error());
  return outcome;
}

/// The one place where producers are answered and consumers get to see their messages.
void Writer::release_confirmed() {
  const Error* cause = cause_of_end();
  while (!unconfirmed_.empty() &&
         (cause != nullptr || unconfirmed_.front().end <= confirmed_end())) {
    Group& group = unconfirmed_.front();
    if (cause == nullptr) {
      if (has_key_index_) fresh_keys_.add({group.start, group.end, std::move(group.keys)});
      release(std::move(group.dispatches), group.end);
    }
    for (Append* append : group.appends) {
      cause == nullptr ? append->settled.notify_all() : append->fail(*cause);
    }
    unconfirmed_.pop_front();
  }
  progress_.notify_all();
}

}  // namespace ramjet::store
