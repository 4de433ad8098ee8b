#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <utility>

#include "runtime/cross_core.h"
#include "store/store.h"

namespace ramjet::broker {

/// Asks when one message was stored.
struct TimeQuery {
  store::QueueId queue;
  store::QueueOffset offset = 0;
  /// Left as it is if the message cannot be read, or not in time.
  std::optional<std::int64_t>* time_ms = nullptr;
};

/// Reads many messages' store times. Each takes two reads, so the last answers are kept: a queue
/// that stands still costs nothing. For any core.
class StoreTimes {
 public:
  explicit StoreTimes(store::Store& store) : store_(store) {}

  /// Starts them in order, and no read after the deadline.
  Task<void> find(std::span<const TimeQuery> queries, Instant deadline);

 private:
  using Known = absl::flat_hash_map<std::pair<store::QueueId, store::QueueOffset>, std::int64_t>;

  /// When `recent` is full it replaces `earlier`, so what is not asked for again is forgotten.
  struct Memory {
    Known recent;
    Known earlier;
  };

  Task<void> find_here(std::span<const TimeQuery> queries, Instant deadline);
  Task<void> work_through(std::span<const TimeQuery>* rest, Instant deadline);
  Task<std::optional<std::int64_t>> read(TimeQuery query);

  store::Store& store_;
  PerCore<Memory> memories_;
};

}  // namespace ramjet::broker
