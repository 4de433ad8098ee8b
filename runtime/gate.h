#pragma once

#include <cstddef>

#include "runtime/assert.h"
#include "runtime/condition.h"
#include "runtime/task.h"

namespace ramjet {

/// A background task uses its owner, so the owner must not die first. A gate runs such tasks on one
/// core and counts them: tell them to stop, await drain(), and only then destroy the owner.
class Gate {
 public:
  ~Gate() { RAMJET_ASSERT(running_ == 0); }

  /// Runs the task up to its first suspension before returning. The task must own its arguments.
  void spawn(Task<void> task);

  /// Resumes once no task is running.
  Task<void> drain();

  std::size_t running() const { return running_; }

 private:
  struct Detached;
  Detached watch(Task<void> task);

  std::size_t running_ = 0;
  Condition emptied_;
};

}  // namespace ramjet
