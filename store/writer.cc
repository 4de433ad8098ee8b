#include "store/writer.h"

#include "runtime/log.h"
#include "store/checkpoint.h"

namespace ramjet::store {
namespace {

using Outcome = AppendBatch::Outcome;

/// Past this, a larger write saves nothing, and only delays the first batch in it.
constexpr LogOffset full_group_bytes = 2_MiB;

constexpr Duration mark_interval = 400ms;

}  // namespace

Writer::Writer(const Options& options, CommitLog& log, Sequencer& sequencer, Queues& queues,
               const Reserve& reserve, std::function<void()> on_failure)
    : flush_(options.flush),
      flush_interval_(options.flush_interval),
      headroom_(static_cast<std::int64_t>(options.segment_size / 16)),
      log_(log),
      sequencer_(sequencer),
      queues_(queues),
      reserve_(reserve),
      on_failure_(std::move(on_failure)) {}

void Writer::start(std::unique_ptr<File> synced_mark) {
  synced_mark_ = std::move(synced_mark);
  marked_end_ = log_.end();
  released_end_.store(log_.end(), std::memory_order_release);
  loops_.spawn(keep_writing());
  loops_.spawn(keep_syncing());
}

Task<void> Writer::stop() {
  RAMJET_ASSERT(unplaced_.empty() && unconfirmed_.empty());
  stopping_ = true;
  may_write_.notify_all();
  sync_is_urgent_.notify_all();
  progress_.notify_all();
  co_await loops_.drain();
  mark_timer_.disarm();
  synced_mark_.reset();
}

Task<void> Writer::append(AppendBatch* batch) {
  RAMJET_ASSERT(!stopping_);
  Append append{.batch = *batch};
  unplaced_.push_back(&append);
  may_write_.notify_all();
  co_await append.settled.wait();
}

Task<Result<void>> Writer::sync() {
  const LogOffset target = sync_wanted_ = log_.end();
  sync_is_urgent_.notify_all();
  while (!failure_ && std::min(log_.synced_end(), released_end()) < target) {
    co_await progress_.wait();
  }
  if (failure_) co_return Failure(*failure_);
  co_return {};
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
}

void Writer::refuse_at_limit(Error cause) {
  refusal_at_limit_ = std::move(cause);
  may_write_.notify_all();
}

void Writer::give_up(Error cause) {
  if (failure_) return;
  log::error("the store takes no more messages: {}", cause.message);
  failure_ = std::move(cause);
  may_write_.notify_all();
  release_confirmed();
  on_failure_();
}

Task<void> Writer::keep_writing() {
  while (!stopping_) {
    const bool must_wait = is_at_limit() && !refusal_at_limit_ && !failure_;
    if (unplaced_.empty() || must_wait) {
      co_await may_write_.wait();
    } else {
      // This core's own batch is on its way too.
      co_await end_of_turn();
      co_await write_group();
    }
  }
}

Task<void> Writer::write_group() {
  const Instant began = now();
  const LogOffset start = log_.end();
  Group group;
  while (!unplaced_.empty() && log_.end() - start < full_group_bytes) {
    group.appends.push_back(unplaced_.front());
    unplaced_.pop_front();
    co_await place(group.appends.back()->batch);
  }
  group.end = log_.end();
  group.dispatches = sequencer_.take_dispatches();
  unconfirmed_.push_back(std::move(group));

  if (!failure_) {
    if (auto written = co_await log_.write(); !written) give_up(std::move(written.error()));
  }
  busy_time_ += now() - began;
  release_confirmed();
}

Task<void> Writer::place(AppendBatch& batch) {
  const std::int64_t store_time_ms = sequencer_.advance_store_time(wall_time_ms());
  const std::int64_t spare = batch.is_essential ? 0 : headroom_;
  for (AppendBatch::Run& run : batch.runs()) {
    if (const Error* refusal = refusal_of(batch)) {
      batch.fail(run, *refusal);
    } else if (!sequencer_.is_open(run.queue.topic) ||
               (run.drops && !sequencer_.is_open(*run.drops))) {
      // Replay goes by the name, so a second drop would take the topic's successor.
      run.outcome = Outcome::topic_dropped;
    } else if (run.bytes > log_.max_append_bytes()) {
      run.outcome = Outcome::larger_than_segment;
    } else {
      Result<void> room;
      if (!log_.has_room_for(run.bytes, spare))
        room = co_await log_.make_room_for(run.bytes, spare);
      room ? place_run(batch, run, store_time_ms) : batch.fail(run, room.error());
    }
  }
}

const Error* Writer::refusal_of(const AppendBatch& batch) const {
  if (failure_) return &*failure_;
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
  log_.append({bytes.data(), bytes.size()});
  if (run.drops) sequencer_.drop_topic(*run.drops);
}

Task<void> Writer::keep_syncing() {
  Instant next_sync = now();
  while (!stopping_ && !failure_) {
    const bool may_wait = flush_ == Flush::async && sync_wanted_ <= log_.synced_end();
    const bool mark_is_behind = marked_end_ < log_.synced_end();
    if (mark_is_behind && now() >= next_mark_) {
      co_await note_synced_end();
    } else if (log_.synced_end() == log_.written_end()) {
      co_await progress_.wait();
    } else if (may_wait && now() < next_sync) {
      co_await sync_is_urgent_.wait_until(next_sync);
    } else {
      next_sync = now() + flush_interval_;
      if (auto synced = co_await log_.sync(); !synced) co_return give_up(std::move(synced.error()));
      release_confirmed();
      if (!mark_timer_.armed()) mark_timer_.arm_at(next_mark_);
    }
  }
}

Task<void> Writer::note_synced_end() {
  next_mark_ = now() + mark_interval;
  marked_end_ = log_.synced_end();
  const std::string mark = encode_synced_mark(marked_end_);
  // Without it recovery only knows less, and a disk that fails here fails the log soon too.
  std::ignore = co_await synced_mark_->write(0, mark);
}

LogOffset Writer::confirmed_end() const {
  return flush_ == Flush::sync ? log_.synced_end() : log_.written_end();
}

/// The one place where producers are answered and consumers get to see their messages.
void Writer::release_confirmed() {
  while (!unconfirmed_.empty() && (failure_ || unconfirmed_.front().end <= confirmed_end())) {
    Group& group = unconfirmed_.front();
    if (!failure_) {
      queues_.dispatch(std::move(group.dispatches));
      released_end_.store(group.end, std::memory_order_release);
    }
    for (Append* append : group.appends) {
      if (failure_) {
        for (AppendBatch::Run& run : append->batch.runs()) append->batch.fail(run, *failure_);
      }
      append->settled.notify_all();
    }
    unconfirmed_.pop_front();
  }
  progress_.notify_all();
}

}  // namespace ramjet::store
