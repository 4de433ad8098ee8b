#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "store/append_batch.h"
#include "store/commit_log.h"
#include "store/index/fresh_keys.h"
#include "store/queues.h"
#include "store/replicated_log.h"
#include "store/reserve.h"
#include "store/sequencer.h"
#include "store/syncer.h"
#include "store/write_sizes.h"

namespace ramjet::store {

inline bool was_abandoned(const Result<void>& outcome) {
  return !outcome && outcome.error().code == std::errc::operation_canceled;
}

/// Puts batches into the log, one after another, and releases them to producers and consumers once
/// they are confirmed. Those that arrive during a write share the next one, and likewise for a
/// sync: group commit with no timer. It lives on the writer's core.
class Writer {
 public:
  Writer(const Options& options, CommitLog& log, Sequencer& sequencer, Queues& queues,
         const Reserve& reserve, std::function<void()> on_failure);

  /// Call it once the log has been recovered, and the queues up to `released_end`. Await stop() at
  /// the end.
  void start(Syncer::Marks marks, LogOffset released_end);

  /// No append or sync may be waiting.
  Task<void> stop();

  /// Resumes when each run has its outcome. Batches land in the order of these calls.
  Task<void> append(AppendBatch* batch);

  /// For the core that is about to await an append. See Syncer.
  Duration expected_wait() const { return syncer_.expected_wait(); }

  /// Resumes when all that is in the log now has been synced. It waits for no replica.
  Task<Result<void>> sync();

  /// The same, but it also waits until sequenced_end() has been released. See
  /// was_abandoned().
  Task<Result<void>> settle();

  // How far the log is as durable here as Options::flush asks; is also on enough replicas; has
  // queue offsets; and has been dispatched and acknowledged. Any thread may ask the last.

  LogOffset durable_end() const;
  LogOffset confirmed_end() const { return std::min(durable_end(), replicated_end_); }
  LogOffset sequenced_end() const { return is_leading() ? log_.end() : released_end(); }
  LogOffset released_end() const { return released_end_.load(std::memory_order_acquire); }

  /// Yields false at the deadline, or after end_waits().
  Task<bool> wait_for_release_past(LogOffset offset, Instant deadline);
  void end_waits();

  /// Notified whenever one of those ends has moved.
  Condition& progress() { return progress_; }

  /// Appends wait once the sequencer has assigned this many entries. That keeps the queues' tails
  /// in bounds when their files fall behind.
  void allow_entries(std::uint64_t limit);
  bool is_at_limit() const { return sequencer_.entries_assigned() >= entry_limit_; }

  /// Until the next allow_entries(), appends at the limit fail instead of waiting.
  void refuse_at_limit(Error cause);

  /// While there is a cause, only essential batches are stored.
  void refuse_sends(std::optional<Error> cause) { refusal_of_sends_ = std::move(cause); }

  /// Stops acknowledging for good. A sync is never retried: the failure may have discarded the
  /// very pages that a second one would report as clean.
  void give_up(Error cause);

  /// Null until it has given up, or been abandoned.
  const Error* cause_of_end() const;

  index::Stretches take_fresh_keys() { return fresh_keys_.take(); }

  /// How long it has spent placing and writing; and of that, placing.
  Duration busy_time() const { return busy_time_; }
  Duration own_time() const { return own_time_; }
  const WriteSizes& write_sizes() const { return write_sizes_; }
  const Latencies& sync_times() const { return syncer_.sync_times(); }

  // replicated_log.h says what these do.

  bool is_leading() const { return is_leading_.load(std::memory_order_acquire); }
  Task<Result<void>> lead();
  void confirm(LogOffset offset);
  std::optional<ReplicatedLog::Wait> longest_wait() const;
  void excuse(LogOffset end, Shortfall shortfall);
  void refuse_appends(std::optional<Error> cause);
  void dismiss_sends(const Error& cause);
  void abandon(Error cause);
  Task<Result<void>> truncate(LogOffset end);
  /// Moves the end of an empty log.
  Task<Result<void>> jump_to(LogOffset end);

  // A follower appends to the log and feeds the sequencer by itself, and then calls these.

  Task<Result<void>> write();
  void release(Dispatches dispatches, LogOffset end);

 private:
  struct Append {
    AppendBatch& batch;
    Condition settled;

    void fail(const Error& cause);
  };

  /// What one write carried.
  struct Group {
    LogOffset start = 0;
    LogOffset end = 0;
    Instant began;
    std::vector<Append*> appends;
    Dispatches dispatches;
    std::vector<index::HashedKey> keys;
  };

  Task<void> keep_writing();
  Task<void> write_group();
  Task<void> place(AppendBatch& batch);
  const Error* refusal_of_all() const;
  const Error* refusal_of(const AppendBatch& batch) const;
  void place_run(AppendBatch& batch, AppendBatch::Run& run, std::int64_t store_time_ms);

  Task<Result<void>> sync_and_release(LogOffset end);
  Result<void> note(Result<void> outcome);
  void release_confirmed();

  const Flush flush_;
  const bool waits_for_replicas_;
  const bool has_key_index_;
  /// The room at the log's end that only essential batches may use.
  const std::int64_t headroom_;
  CommitLog& log_;
  Sequencer& sequencer_;
  Queues& queues_;
  const Reserve& reserve_;
  const std::function<void()> on_failure_;

  std::atomic<bool> is_leading_;
  std::deque<Append*> unplaced_;
  std::deque<Group> unconfirmed_;
  LogOffset replicated_end_ = INT64_MAX;
  std::atomic<LogOffset> released_end_ = 0;
  bool waits_are_over_ = false;

  std::uint64_t entry_limit_ = 0;
  std::optional<Error> refusal_at_limit_;
  std::optional<Error> refusal_of_sends_;
  std::optional<Error> refusal_of_appends_;
  /// For the sends of the group that was being placed.
  std::optional<Error> dismissal_;
  std::optional<Error> abandonment_;
  std::optional<Error> failure_;
  bool stopping_ = false;
  /// Of the group that is being placed.
  std::vector<index::HashedKey> keys_;
  index::FreshKeys fresh_keys_;

  Duration busy_time_{};
  Duration own_time_{};
  WriteSizes write_sizes_;

  Condition may_write_;
  Condition progress_;
  Syncer syncer_;
  Gate writing_;
};

}  // namespace ramjet::store
