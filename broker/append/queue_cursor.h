#pragma once

#include <cstdint>
#include <vector>

#include "store/store.h"

namespace ramjet::broker {

/// A place in one of the broker's own queues, which moves on as the entries are read.
struct QueueCursor {
  static constexpr std::int64_t entries_per_read = 8192;

  struct Entry : store::QueueEntry {
    store::QueueOffset queue_offset = 0;
  };

  /// Goes to the nearest offset that the queue has. Yields false if `offset` is past its end.
  Task<bool> seek(store::Store& store, store::QueueOffset offset);

  /// Goes to the first entry at or after a place in the log.
  Task<Result<void>> seek_in_log(store::Store& store, store::LogOffset place);

  /// Yields the next few entries that are not void, and none at or after `below` in the log.
  Task<Result<std::vector<Entry>>> read(store::Store& store, store::LogOffset below = INT64_MAX);

  store::QueueId queue;
  store::QueueOffset next = 0;
  /// Cleared by a read that gets to the end.
  bool may_have_more = true;
};

}  // namespace ramjet::broker
