#pragma once

#include <string>

#include "protocol/messages/admin.h"
#include "runtime/result.h"
#include "runtime/task.h"

namespace ramjet::protocol {

/// A server's settings, as administrators see and change them while it runs. It is for core 0.
class Tunable {
 public:
  virtual ConfigResponse describe() const = 0;

  /// Takes Java's properties, and makes all of the changes or none. If only their saving fails they
  /// stay in effect, and the error says so.
  virtual Task<Result<void>> change(std::string properties) = 0;

 protected:
  ~Tunable() = default;
};

}  // namespace ramjet::protocol
