#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace ramjet {

template <typename T>
class Task;

namespace detail {

struct PromiseBase {
  /// Returning the next coroutine makes its resumption a tail call, so the stack never grows.
  struct ResumeAwaiter {
    bool await_ready() const noexcept { return false; }
    template <typename Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> done) const noexcept {
      return done.promise().awaiter;
    }
    void await_resume() const noexcept {}
  };

  std::suspend_always initial_suspend() const noexcept { return {}; }
  ResumeAwaiter final_suspend() const noexcept { return {}; }
  [[noreturn]] void unhandled_exception() const noexcept { std::terminate(); }

  std::coroutine_handle<> awaiter;
};

template <typename T>
struct Promise : PromiseBase {
  template <typename From = T>
  void return_value(From&& result) {
    value.emplace(std::forward<From>(result));
  }
  T take() { return std::move(*value); }

  std::optional<T> value;
};

template <>
struct Promise<void> : PromiseBase {
  void return_void() const noexcept {}
  void take() const noexcept {}
};

}  // namespace detail

/// A coroutine that yields a T. It starts when it is awaited, or when a Gate spawns it, and from
/// then on it runs to its end: nothing destroys a suspended task. An exception that leaves it ends
/// the process, because operating errors are Result values.
///
/// A function that returns a Task must be a coroutine or be marked [[clang::coro_wrapper]]. That
/// rules out std::function<Task<T>()>; use a virtual function.
template <typename T>
class [[nodiscard, clang::coro_return_type, clang::coro_lifetimebound]] Task {
 public:
  struct promise_type : detail::Promise<T> {
    Task get_return_object() {
      return Task(std::coroutine_handle<promise_type>::from_promise(*this));
    }
  };

  Task(Task&& other) noexcept : coroutine_(std::exchange(other.coroutine_, {})) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (coroutine_) coroutine_.destroy();
  }

  bool await_ready() const noexcept { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> awaiter) noexcept {
    coroutine_.promise().awaiter = awaiter;
    return coroutine_;
  }
  T await_resume() { return coroutine_.promise().take(); }

 private:
  explicit Task(std::coroutine_handle<promise_type> coroutine) : coroutine_(coroutine) {}

  std::coroutine_handle<promise_type> coroutine_;
};

template <typename T>
struct TaskTraits : std::false_type {
  using Value = T;
};
template <typename T>
struct TaskTraits<Task<T>> : std::true_type {
  using Value = T;
};

template <typename T>
concept IsTask = TaskTraits<T>::value;

/// T for both T and Task<T>.
template <typename T>
using Awaited = typename TaskTraits<T>::Value;

}  // namespace ramjet
