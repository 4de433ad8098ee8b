#pragma once

#include <map>
#include <optional>
#include <string>

#include "store/offline/findings.h"
#include "store/offline/stopped_store.h"

namespace ramjet::store::offline {

struct Overview {
  LogOffset log_end = 0;
  /// What the log's records stop at, unless it is zeros.
  std::string flaw_at_end;
  std::optional<std::int64_t> oldest_time_ms;
  std::optional<std::int64_t> newest_time_ms;
  /// By topic, then queue index.
  std::map<std::string, std::map<std::int32_t, QueueRange>, std::less<>> queues;
};

/// Goes by the checkpoint, or else the queues' files, and reads only the log's newest part.
Task<Result<Overview>> overview_of(const StoppedStore& store, Observer& observer);

}  // namespace ramjet::store::offline
