#pragma once

#include <string>

#include "runtime/task.h"

namespace ramjet::broker {

/// Tells the groups that consume in order from the rest: they hold locks on queues. For any core.
class LockHolders {
 public:
  virtual Task<bool> holds_any(std::string group) = 0;

 protected:
  ~LockHolders() = default;
};

}  // namespace ramjet::broker
