#pragma once

#include <cstdint>
#include <string>

#include "runtime/clock.h"
#include "runtime/units.h"

namespace ramjet::store {

/// How durable a record is when it is acknowledged.
enum class Flush {
  /// Written: it survives the process.
  async,
  /// Synced: it survives a power cut.
  sync,
};

struct Options {
  std::string dir = "data";
  Flush flush = Flush::async;
  /// Under async flush, the longest that a record waits for its sync to start.
  Duration flush_interval = 500ms;
  /// Fixed when the store is created.
  std::uint64_t segment_size = 1_GiB;
};

}  // namespace ramjet::store
