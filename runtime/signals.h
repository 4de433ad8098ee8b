#pragma once

#include "runtime/descriptor.h"
#include "runtime/io.h"
#include "runtime/result.h"
#include "runtime/task.h"

namespace ramjet {

/// Turns SIGTERM and SIGINT into something that a coroutine can await.
class StopSignal {
 public:
  /// Call before any thread is started, so that every thread leaves the signals pending.
  static Result<StopSignal> catch_signals();

  /// Resumes once a signal has come, or trigger() was called, however long ago. One waiter at most.
  Task<void> wait();

  /// Acts like a signal. Call it on the waiter's core.
  void trigger();

 private:
  explicit StopSignal(Descriptor signals) : signals_(std::move(signals)) {}

  Descriptor signals_;
  IoSlot waiting_;
  bool triggered_ = false;
};

}  // namespace ramjet
