#include "runtime/semaphore.h"

#include <algorithm>

#include "runtime/core.h"

namespace ramjet {

bool Semaphore::Waiter::await_ready() {
  for (; awaited_ != nullptr; awaited_ = awaited_->whole_) {
    if (awaited_->has_waiters() || !awaited_->try_take(units_)) return false;
  }
  return true;
}

bool Semaphore::try_take(std::size_t units) {
  units = std::min(units, capacity_);
  if (units > available_) return false;
  available_ -= units;
  return true;
}

void Semaphore::release(std::size_t units) {
  if (whole_ != nullptr) whole_->release(units);
  available_ += std::min(units, capacity_);
  while (has_waiters() && try_take(waiters_.front().units_)) {
    Waiter& waiter = waiters_.front();
    waiter.link_.unlink();
    waiter.awaited_ = whole_;
    if (waiter.await_ready()) {
      schedule(waiter);
    } else {
      waiter.awaited_->waiters_.push_back(waiter.link_);
    }
  }
}

}  // namespace ramjet
