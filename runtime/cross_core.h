#pragma once

#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime/core.h"
#include "runtime/gate.h"
#include "runtime/task.h"

// State belongs to one core and has no lock. To reach another core's, name the owner and call it.

namespace ramjet {
namespace detail {

class MoveToCore final : public Resumption {
 public:
  explicit MoveToCore(CoreId core) : core_(core) {}

  bool await_ready() const { return core_ == this_core(); }
  void await_suspend(std::coroutine_handle<> coroutine) {
    coroutine_ = coroutine;
    schedule_on(core_, *this);
  }

 private:
  CoreId core_;
};

template <typename Function>
class PostedJob final : public Job {
 public:
  explicit PostedJob(Function function) : function_(std::move(function)) {}

  void run() override {
    const std::unique_ptr<PostedJob> self(this);
    function_();
  }

 private:
  Function function_;
};

}  // namespace detail

/// Runs a method, which may be a coroutine, on the object's core, and resumes on the caller's.
template <typename Object, typename Method, typename... Args,
          typename Returned = std::invoke_result_t<Method, Object&, Args...>>
Task<Awaited<Returned>> call_on(CoreId owner, Object& object, Method method, Args... args) {
  const CoreId caller = this_core();
  co_await detail::MoveToCore(owner);
  if constexpr (std::is_void_v<Returned>) {
    (object.*method)(std::move(args)...);
    co_await detail::MoveToCore(caller);
  } else if constexpr (std::is_void_v<Awaited<Returned>>) {
    co_await (object.*method)(std::move(args)...);
    co_await detail::MoveToCore(caller);
  } else if constexpr (IsTask<Returned>) {
    auto result = co_await (object.*method)(std::move(args)...);
    co_await detail::MoveToCore(caller);
    co_return std::move(result);
  } else {
    auto result = (object.*method)(std::move(args)...);
    co_await detail::MoveToCore(caller);
    co_return std::move(result);
  }
}

/// Runs a function on `core` with no answer; at once, if that is this core. A later call or post
/// from this core to that one runs after it, which is how to know that it is done.
template <typename Function>
void post_to(CoreId core, Function function) {
  if (core == this_core()) return function();
  schedule_on(core, *new detail::PostedJob<Function>(std::move(function)));
}

/// Resumes once all that any core has posted so far has run: await it before destroying what those
/// functions use.
Task<void> await_all_posts();

/// An instance of a service for each core. All are built and destroyed on the core that owns the
/// PerCore, so their constructors must start nothing, and they must be stopped before the end.
template <typename Service>
class PerCore {
 public:
  /// `make(CoreId)` yields a Service.
  template <typename Factory>
  explicit PerCore(Factory make) {
    for (CoreId core = 0; core < core_count(); ++core) {
      instances_.emplace_back(new Service(make(core)));
    }
  }
  PerCore() : PerCore([](CoreId) { return Service(); }) {}

  Service& local() { return *instances_[this_core()]; }

  /// For wiring services together. Only `core` may use the instance.
  Service& of(CoreId core) { return *instances_[core]; }

  template <typename Method, typename... Args>
  [[clang::coro_wrapper]] auto call(CoreId core, Method method, Args... args) {
    return call_on(core, of(core), method, std::move(args)...);
  }

  /// Calls a method that yields nothing on all cores at once, each with a copy of the arguments.
  template <typename Method, typename... Args>
  Task<void> call_all(Method method, Args... args) {
    Gate calls;
    for (CoreId core = 0; core < instances_.size(); ++core)
      calls.spawn(call(core, method, args...));
    co_await calls.drain();
  }

 private:
  std::vector<std::unique_ptr<Service>> instances_;
};

}  // namespace ramjet
