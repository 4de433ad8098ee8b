#include "store/syncer.h"

#include "runtime/expectation.h"
#include "store/checkpoint.h"

namespace ramjet::store {
namespace {

constexpr Duration mark_interval = 400ms;

}  // namespace

void Syncer::start(Marks marks) {
  marks_ = std::move(marks);
  marked_synced_end_ = log_.end();
  running_.spawn(keep_syncing());
}

Task<void> Syncer::stop() {
  halt();
  is_urgent_.notify_all();
  progress_.notify_all();
  co_await running_.drain();
  mark_timer_.disarm();
  marks_ = {};
}

void Syncer::hurry_to(LogOffset end) {
  wanted_end_ = std::max(wanted_end_, end);
  is_urgent_.notify_all();
}

Task<Result<void>> Syncer::keep_confirmed_end() {
  if (marks_.confirmed == nullptr) co_return {};
  const Semaphore::Permit alone = co_await marking_confirmed_.acquire();
  if (kept_confirmed_end_ == confirmed_end()) co_return {};
  auto done = co_await write_confirmed_mark();
  if (done) done = co_await marks_.confirmed->sync();
  if (done) kept_confirmed_end_ = marked_confirmed_end_;
  co_return done;
}

Task<Result<void>> Syncer::lower_synced_mark(LogOffset end) {
  wanted_end_ = marked_synced_end_ = std::min(end, log_.synced_end());
  const std::string mark = encode_mark(marked_synced_end_);
  auto done = co_await marks_.synced->write(0, mark);
  if (done) done = co_await marks_.synced->sync();
  co_return done;
}

/// Twice the last one's time leaves room for the write, and for a slower sync.
Duration Syncer::expected_wait() const {
  return flush_ == Flush::sync ? 2 * last_sync_time_.load(std::memory_order_relaxed) : 0s;
}

Task<void> Syncer::keep_syncing() {
  Instant next_sync = now();
  while (!is_halted_) {
    const bool may_wait = flush_ == Flush::async && wanted_end_ <= log_.synced_end();
    if (are_marks_behind() && now() >= next_marks_) {
      co_await write_marks();
    } else if (log_.synced_end() == log_.written_end()) {
      if (are_marks_behind() && !mark_timer_.armed()) mark_timer_.arm_at(next_marks_);
      co_await progress_.wait();
    } else if (may_wait && now() < next_sync) {
      co_await is_urgent_.wait_until(next_sync);
    } else {
      next_sync = now() + flush_interval_;
      co_await sync();
    }
  }
}

Task<void> Syncer::sync() {
  const Semaphore::Permit alone = co_await working_.acquire();
  if (is_halted_) co_return;
  const Instant began = now();
  const Expectation soon(expected_wait());
  Result<void> synced = co_await log_.sync();
  const Duration taken = now() - began;
  last_sync_time_.store(taken, std::memory_order_relaxed);
  sync_times_.add(taken / 1us);
  on_sync_(std::move(synced));
}

bool Syncer::are_marks_behind() const {
  return marked_synced_end_ < log_.synced_end() ||
         (marks_.confirmed != nullptr && marked_confirmed_end_ < confirmed_end());
}

/// Without them recovery only knows less, and a disk that fails here fails the log soon too.
Task<void> Syncer::write_marks() {
  const Semaphore::Permit alone = co_await working_.acquire();
  // A cut that has failed meanwhile may have left the log short of its synced end.
  if (is_halted_) co_return;
  next_marks_ = now() + mark_interval;
  marked_synced_end_ = log_.synced_end();
  const std::string mark = encode_mark(marked_synced_end_);
  std::ignore = co_await marks_.synced->write(0, mark);
  if (marks_.confirmed == nullptr) co_return;
  const Semaphore::Permit in_order = co_await marking_confirmed_.acquire();
  std::ignore = co_await write_confirmed_mark();
}

Task<Result<void>> Syncer::write_confirmed_mark() {
  marked_confirmed_end_ = confirmed_end();
  const std::string mark = encode_mark(marked_confirmed_end_);
  co_return co_await marks_.confirmed->write(0, mark);
}

}  // namespace ramjet::store
