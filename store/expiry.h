#pragma once

#include <atomic>

#include "runtime/condition.h"
#include "runtime/cross_core.h"
#include "runtime/disk.h"
#include "runtime/semaphore.h"
#include "store/log_reader.h"

namespace ramjet::store {

/// The log's start, and the removal of the segments before it. It lives on the writer's core.
class Expiry {
 public:
  Expiry(Disk& disk, const Layout& layout, PerCore<LogReader>& readers)
      : disk_(disk), layout_(layout), readers_(readers) {}

  /// Any thread may ask.
  LogOffset log_start() const { return log_start_.load(std::memory_order_acquire); }

  /// While the permit is held, the start stays where it is.
  Semaphore::Waiter hold_off() { return moving_.acquire(); }

  /// Neither a queue nor recovery may need anything before `start`.
  Task<void> move_start_to(LogOffset start);

  /// Oldest first, so that a crash leaves no hole.
  Task<Result<void>> remove_expired_segments();

  /// A replica is being sent the log from there.
  void note_copying(LogOffset offset);
  /// The lowest offset noted in the last few seconds, or else the highest there is.
  LogOffset lowest_copied() const { return now() < copied_until_ ? lowest_copied_ : INT64_MAX; }

  /// From now on, removals do not pause.
  void hurry() { hurrying_.request(); }

 private:
  Task<void> free_slowly(File& removed);

  Disk& disk_;
  const Layout& layout_;
  PerCore<LogReader>& readers_;
  std::atomic<LogOffset> log_start_ = 0;
  LogOffset lowest_copied_ = 0;
  Instant copied_until_;
  Semaphore moving_{1};
  Semaphore removing_{1};
  Cancellation hurrying_;
};

}  // namespace ramjet::store
