#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "runtime/options.h"
#include "runtime/result.h"
#include "runtime/task.h"

namespace ramjet {

/// The cores, the pools for blocking work and the log's thread. A process has one at a time.
class Runtime {
 public:
  /// Sets up an engine for each core, but runs nothing yet.
  static Result<std::unique_ptr<Runtime>> create(const RuntimeOptions& options);
  ~Runtime();

  /// Never `automatic`.
  Engine engine() const;
  unsigned cores() const;

  /// Starts the cores, runs `main` on core 0 and stops them when it ends, by when it must have
  /// drained all that it started. Blocks the calling thread. Call it once.
  void run(Task<void> main);

  template <typename T>
  T run(Task<T> main) {
    std::optional<T> value;
    run(store_value(std::move(main), &value));
    return std::move(*value);
  }

 private:
  struct State;

  explicit Runtime(std::unique_ptr<State> state);

  template <typename T>
  static Task<void> store_value(Task<T> task, std::optional<T>* value) {
    value->emplace(co_await task);
  }

  std::unique_ptr<State> state_;
};

}  // namespace ramjet
