#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "runtime/buckets.h"
#include "runtime/condition.h"
#include "runtime/gate.h"
#include "runtime/semaphore.h"
#include "store/commit_log.h"
#include "store/options.h"

namespace ramjet::store {

/// Syncs what has been written to the log, as soon as Options::flush asks, and notes in two small
/// files how far it is synced and confirmed. It lives on the writer's core.
class Syncer {
 public:
  struct Marks {
    std::unique_ptr<File> synced;
    /// Null unless the log was opened as a follower.
    std::unique_ptr<File> confirmed = nullptr;
  };

  /// `progress` must be notified after each write. `on_sync` gets each sync's outcome.
  Syncer(const Options& options, CommitLog& log, Condition& progress,
         std::function<void(Result<void>)> on_sync)
      : flush_(options.flush),
        flush_interval_(options.flush_interval),
        log_(log),
        progress_(progress),
        on_sync_(std::move(on_sync)) {}

  /// Await stop() at the end.
  void start(Marks marks);
  Task<void> stop();

  /// No further sync begins.
  void halt() { is_halted_ = true; }

  /// Has the log synced that far without delay.
  void hurry_to(LogOffset end);

  void note_confirmed(LogOffset end) { confirmed_end_ = end; }

  /// Resumes when no start would take less as confirmed than is both confirmed and synced now.
  Task<Result<void>> keep_confirmed_end();

  /// While the permit is held, the log's end may be moved.
  Semaphore::Waiter pause() { return working_.acquire(); }

  /// Await it in a pause, before cutting the log: recovery takes a log that ends below the mark for
  /// a damaged one.
  Task<Result<void>> lower_synced_mark(LogOffset end);

  /// How soon a sync that senders wait for should be over; 0 under async flush. Any core may ask.
  Duration expected_wait() const;

  const Latencies& sync_times() const { return sync_times_; }

 private:
  Task<void> keep_syncing();
  Task<void> sync();
  bool are_marks_behind() const;
  Task<void> write_marks();
  Task<Result<void>> write_confirmed_mark();
  LogOffset confirmed_end() const { return std::min(confirmed_end_, log_.synced_end()); }

  const Flush flush_;
  const Duration flush_interval_;
  CommitLog& log_;
  Condition& progress_;
  const std::function<void(Result<void>)> on_sync_;

  /// Someone waits for the log to be synced this far.
  LogOffset wanted_end_ = 0;
  LogOffset confirmed_end_ = 0;
  bool is_halted_ = false;
  Latencies sync_times_;
  std::atomic<Duration> last_sync_time_{};

  Marks marks_;
  LogOffset marked_synced_end_ = 0;
  LogOffset marked_confirmed_end_ = -1;
  LogOffset kept_confirmed_end_ = -1;
  Instant next_marks_;
  Timer mark_timer_{[this] { progress_.notify_all(); }};

  Semaphore working_{1};
  Semaphore marking_confirmed_{1};
  Condition is_urgent_;
  Gate running_;
};

}  // namespace ramjet::store
