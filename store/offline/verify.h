#pragma once

#include <cstdint>
#include <vector>

#include "store/offline/findings.h"
#include "store/offline/stopped_store.h"

namespace ramjet::store::offline {

/// What a verification covered, and what a repair needs of it.
struct Verified {
  LogOffset log_end = 0;
  std::int64_t records = 0;
  std::size_t queues = 0;

  /// The first of the damaged stretches, and whether there are more.
  std::vector<Stretch> stretches;
  bool has_more_stretches = false;
  std::vector<LogOffset> short_segments;
};

/// Checks the log, the queues and Ramjet's own files, and changes nothing. A fault of the store is
/// a finding; this fails only if it cannot look.
Task<Result<Verified>> verify(const StoppedStore& store, Observer& observer);

}  // namespace ramjet::store::offline
