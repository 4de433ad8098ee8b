#include "runtime/gate.h"

#include <coroutine>
#include <exception>
#include <utility>

namespace ramjet {

/// A coroutine that starts at once and frees itself.
struct Gate::Detached {
  struct promise_type {
    Detached get_return_object() const noexcept { return {}; }
    std::suspend_never initial_suspend() const noexcept { return {}; }
    std::suspend_never final_suspend() const noexcept { return {}; }
    void return_void() const noexcept {}
    [[noreturn]] void unhandled_exception() const noexcept { std::terminate(); }
  };
};

void Gate::spawn(Task<void> task) { watch(std::move(task)); }

Gate::Detached Gate::watch(Task<void> task) {
  ++running_;
  co_await task;
  if (--running_ == 0) emptied_.notify_all();
}

Task<void> Gate::drain() {
  while (running_ > 0) co_await emptied_.wait();
}

}  // namespace ramjet
