#pragma once

#include <string_view>

namespace ramjet::log {

class Sink {
 public:
  virtual void take(std::string_view line) = 0;

 protected:
  ~Sink() = default;
};

/// Sends all lines to `sink` in place of standard error, until a call with null. It is for a
/// simulator: no other thread may be running.
void divert_to(Sink* sink);

}  // namespace ramjet::log
