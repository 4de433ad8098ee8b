#pragma once

#include <vector>

#include "broker/traffic/meter.h"
#include "runtime/clock.h"

namespace ramjet::broker {

/// How a total has grown over the last two days: closely of late, and by the hour further back. A
/// quiet time takes no memory.
class History {
 public:
  /// The total was last looked at `from`, and is this at `to`.
  void note(Instant from, Instant to, const Flow& total);

  /// Growth counts as even between two looks.
  Flow since(Instant start) const;
  const Flow& total() const { return total_; }

 private:
  struct Step {
    Instant from;
    Instant to;
    Flow growth;
  };

  Flow total_;
  std::vector<Step> steps_;
};

}  // namespace ramjet::broker
