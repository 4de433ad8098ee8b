#pragma once

#include <coroutine>
#include <optional>
#include <type_traits>
#include <utility>

#include "runtime/job.h"

namespace ramjet {

class Reactor;
class ThreadPool;

enum class Pool {
  general,
  /// One thread for steady work that may lag.
  background,
  /// Apart, so that a dead DNS server cannot hold up the disk.
  name_lookup,
};

/// Call on a core.
ThreadPool& threads_of(Pool pool);

/// Work that leaves its core for a pool thread, and then comes back.
class BlockingJob : public Job {
 public:
  /// Call on a core. The job must stay alive until done() is called.
  void start(Pool pool) { start(threads_of(pool)); }
  void start(ThreadPool& pool);

 protected:
  ~BlockingJob() = default;

  /// Runs on a pool thread.
  virtual void work() = 0;
  /// Runs afterwards, on the core that started the job.
  virtual void done() = 0;

 private:
  void run() final;

  Reactor* home_ = nullptr;
};

template <typename Function>
class [[nodiscard]] BlockingCall final : public BlockingJob {
 public:
  using Value = std::invoke_result_t<Function&>;

  BlockingCall(ThreadPool& pool, Function function) : pool_(pool), function_(std::move(function)) {}

  bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> coroutine) {
    coroutine_ = coroutine;
    start(pool_);
  }
  Value await_resume() { return std::move(*value_); }

 private:
  void work() override { value_.emplace(function_()); }
  void done() override { coroutine_.resume(); }

  ThreadPool& pool_;
  Function function_;
  std::optional<Value> value_;
  std::coroutine_handle<> coroutine_;
};

/// Await this to run a function that blocks, or computes for long, off the core, and to get its
/// value. The function may use the caller's locals, but no state that the core goes on changing.
template <typename Function>
BlockingCall<Function> run_blocking(Function function, Pool pool = Pool::general) {
  return {threads_of(pool), std::move(function)};
}

/// The same on the caller's own threads, which must end before the runtime does.
template <typename Function>
BlockingCall<Function> run_blocking(Function function, ThreadPool& pool) {
  return {pool, std::move(function)};
}

/// Closes a file on a pool thread, since closing can wait for the disk.
void close_in_background(int descriptor);

}  // namespace ramjet
