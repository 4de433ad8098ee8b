#include "runtime/condition.h"

#include "runtime/core.h"

namespace ramjet {

void Condition::Waiter::await_suspend(std::coroutine_handle<> coroutine) {
  coroutine_ = coroutine;
  condition_.waiters_.push_back(link_);
  if (deadline_) timer_.arm_at(*deadline_);
}

void Condition::Waiter::wake(bool notified) {
  notified_ = notified;
  link_.unlink();
  timer_.disarm();
  schedule(*this);
}

Task<bool> Cancellation::sleep_for(Duration delay) {
  if (!requested_) co_await changed_.wait_until(now() + delay);
  co_return !requested_;
}

Task<void> sleep_until(Instant deadline) {
  Condition never;
  co_await never.wait_until(deadline);
}

Task<void> sleep_for(Duration delay) { co_await sleep_until(now() + delay); }

}  // namespace ramjet
