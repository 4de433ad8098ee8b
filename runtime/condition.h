#pragma once

#include <coroutine>
#include <optional>

#include "runtime/clock.h"
#include "runtime/intrusive_list.h"
#include "runtime/job.h"
#include "runtime/task.h"
#include "runtime/timer.h"

namespace ramjet {

/// Lets coroutines of one core wait for a change. It keeps no state, so wait in a loop:
/// `while (!ready) co_await changed.wait();`. Waiters resume in order, later in the same turn, and
/// do not touch the Condition again.
class Condition {
 public:
  class [[nodiscard]] Waiter final : public Resumption {
   public:
    Waiter(Condition& condition, std::optional<Instant> deadline)
        : condition_(condition), deadline_(deadline) {}

    void await_suspend(std::coroutine_handle<> coroutine);
    bool await_resume() const noexcept { return notified_; }

   private:
    friend Condition;

    void wake(bool notified);

    Condition& condition_;
    std::optional<Instant> deadline_;
    ListLink<Waiter> link_{this};
    Timer timer_{[this] { wake(false); }};
    bool notified_ = false;
  };

  Waiter wait() { return {*this, std::nullopt}; }

  /// Yields false if the deadline came first.
  Waiter wait_until(Instant deadline) { return {*this, deadline}; }

  void notify_all() {
    while (!waiters_.empty()) waiters_.front().wake(true);
  }

 private:
  IntrusiveList<Waiter> waiters_;
};

/// Tells the background tasks of one core to stop. Being asked ends their sleeps, not the tasks.
class Cancellation {
 public:
  void request() {
    requested_ = true;
    changed_.notify_all();
  }
  bool requested() const { return requested_; }

  /// Yields false, without delay, once cancellation is requested.
  Task<bool> sleep_for(Duration delay);

 private:
  Condition changed_;
  bool requested_ = false;
};

Task<void> sleep_until(Instant deadline);
Task<void> sleep_for(Duration delay);

}  // namespace ramjet
