#include "runtime/semaphore.h"

#include "runtime/core.h"

namespace ramjet {

bool Semaphore::try_take(std::size_t units) {
  if (units > available_) return false;
  available_ -= units;
  return true;
}

void Semaphore::release(std::size_t units) {
  available_ += units;
  while (!waiters_.empty() && try_take(waiters_.front().units_)) {
    Waiter& waiter = waiters_.front();
    waiter.link_.unlink();
    schedule(waiter);
  }
}

}  // namespace ramjet
