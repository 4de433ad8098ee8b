#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/condition.h"
#include "runtime/gate.h"
#include "store/append_batch.h"
#include "store/commit_log.h"
#include "store/options.h"
#include "store/queues.h"
#include "store/reserve.h"
#include "store/sequencer.h"

namespace ramjet::store {

/// Puts batches into the log, one after another. Those that arrive during a write share the next
/// one, and likewise for a sync: group commit with no timer. It lives on the writer's core.
class Writer {
 public:
  Writer(const Options& options, CommitLog& log, Sequencer& sequencer, Queues& queues,
         const Reserve& reserve, std::function<void()> on_failure);

  /// Call it once the log has been recovered, and await stop() at the end.
  void start(std::unique_ptr<File> synced_mark);

  /// No append or sync may be waiting.
  Task<void> stop();

  /// Resumes when each run has its outcome. Batches land in the order of these calls.
  Task<void> append(AppendBatch* batch);

  /// Resumes when all that is in the log now has been synced and dispatched.
  Task<Result<void>> sync();

  /// How far the log has been dispatched and acknowledged. Any thread may ask.
  LogOffset released_end() const { return released_end_.load(std::memory_order_acquire); }

  /// Yields false at the deadline, or after end_waits().
  Task<bool> wait_for_release_past(LogOffset offset, Instant deadline);
  void end_waits();

  /// Notified after each write and each sync.
  Condition& progress() { return progress_; }

  /// Appends wait once the sequencer has assigned this many entries. That keeps the queues' tails
  /// in bounds when their files fall behind.
  void allow_entries(std::uint64_t limit);

  /// Until the next allow_entries(), appends at the limit fail instead of waiting.
  void refuse_at_limit(Error cause);

  /// While there is a cause, only essential batches are stored.
  void refuse_sends(std::optional<Error> cause) { refusal_of_sends_ = std::move(cause); }

  /// Stops acknowledging for good. A sync is never retried: the failure may have discarded the
  /// very pages that a second one would report as clean.
  void give_up(Error cause);

  /// How long it has spent placing and writing.
  Duration busy_time() const { return busy_time_; }

 private:
  struct Append {
    AppendBatch& batch;
    Condition settled;
  };

  /// What one write carried.
  struct Group {
    LogOffset end = 0;
    std::vector<Append*> appends;
    Dispatches dispatches;
  };

  Task<void> keep_writing();
  Task<void> write_group();
  Task<void> place(AppendBatch& batch);
  const Error* refusal_of(const AppendBatch& batch) const;
  void place_run(AppendBatch& batch, AppendBatch::Run& run, std::int64_t store_time_ms);
  bool is_at_limit() const { return sequencer_.entries_assigned() >= entry_limit_; }

  Task<void> keep_syncing();
  Task<void> note_synced_end();

  /// How far the log is as durable as producers are promised.
  LogOffset confirmed_end() const;
  void release_confirmed();

  const Flush flush_;
  const Duration flush_interval_;
  /// The room at the log's end that only essential batches may use.
  const std::int64_t headroom_;
  CommitLog& log_;
  Sequencer& sequencer_;
  Queues& queues_;
  const Reserve& reserve_;
  const std::function<void()> on_failure_;

  std::deque<Append*> unplaced_;
  std::deque<Group> unconfirmed_;
  std::atomic<LogOffset> released_end_ = 0;
  bool waits_are_over_ = false;
  /// Someone waits for the log to be synced this far.
  LogOffset sync_wanted_ = 0;

  std::uint64_t entry_limit_ = 0;
  std::optional<Error> refusal_at_limit_;
  std::optional<Error> refusal_of_sends_;
  std::optional<Error> failure_;
  bool stopping_ = false;

  std::unique_ptr<File> synced_mark_;
  LogOffset marked_end_ = 0;
  Instant next_mark_;
  Timer mark_timer_{[this] { progress_.notify_all(); }};
  Duration busy_time_{};

  Condition may_write_;
  Condition sync_is_urgent_;
  Condition progress_;
  Gate loops_;
};

}  // namespace ramjet::store
