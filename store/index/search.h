#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/clock.h"
#include "runtime/result.h"
#include "store/ids.h"
#include "store/index/keys.h"
#include "store/index/place.h"

namespace ramjet::store::index {

struct Query {
  std::string topic;
  KeyKind kind = KeyKind::key;
  std::string key;
  /// Of store time, both inclusive.
  std::int64_t begin_time_ms = 0;
  std::int64_t end_time_ms = INT64_MAX;
  std::size_t max_hits = 1;
  /// It fails if it has no answer by then.
  Instant deadline;
};

/// A record that has the query's topic name, key and time. Its topic may have been dropped since.
struct Hit {
  LogOffset log_offset = 0;
  std::int32_t size = 0;
  std::int32_t queue_index = 0;
  QueueOffset queue_offset = 0;
};

/// The index at one moment, for one key. What it points at lasts until the index is reopened.
struct Snapshot {
  std::vector<FileSummary> files;
  /// The key's slot in the last file.
  EntryNumber newest_entry = 0;
  LogOffset log_end = 0;
};

/// Yields the newest hits, newest first. It blocks.
Result<std::vector<Hit>> search(const Place& place, const Snapshot& snapshot, const Query& query);

}  // namespace ramjet::store::index
