#pragma once

#include "runtime/condition.h"
#include "runtime/gate.h"
#include "runtime/result.h"
#include "runtime/semaphore.h"

namespace ramjet {

/// The base of something that saves state a while after it changes, so that many changes share one
/// save. Saves never overlap, and a failed one is logged and tried again. It belongs to one core.
/// Await stop() at the end.
class LazySaver {
 public:
  void note_change();

  /// Saves at once, whether or not a change has been noted.
  Task<Result<void>> save_now();

  /// Saves what has changed, for the last time.
  Task<Result<void>> stop();

 protected:
  explicit LazySaver(Duration delay) : delay_(delay) {}
  ~LazySaver() = default;

  virtual Task<Result<void>> save() = 0;

 private:
  Task<void> save_later();

  const Duration delay_;
  bool changed_ = false;
  Semaphore saving_{1};
  Cancellation stopping_;
  Gate waiting_;
};

}  // namespace ramjet
