#pragma once

#include <vector>

#include "bench/scaling/scratch_broker.h"
#include "runtime/clock.h"

namespace ramjet::bench {

/// How long each part of a broker has worked.
struct Meters {
  // CPU time.
  Duration process{};
  /// The part of that in which cores only looked for work.
  Duration spinning{};
  std::vector<Duration> cores;
  Duration key_index{};

  // Time by the clock.
  Duration writer{};
  Duration writes{};
  Duration syncs{};

  Meters since(const Meters& earlier) const;
};

/// It blocks, and creates a runtime of its own.
Result<Meters> read_meters(const ScratchBroker& broker, Duration timeout);

}  // namespace ramjet::bench
