#pragma once

#include <span>
#include <vector>

#include "broker/filter/filter.h"
#include "broker/pop/tenancy.h"
#include "store/log_reader.h"
#include "store/queue_shard.h"

namespace ramjet::broker::pop {

struct Picking {
  Offsets offsets;
  std::vector<store::QueueEntry> entries;
  /// All before this are picked, or unwanted.
  store::QueueOffset next = 0;
};

/// Chooses the messages that a pop wants from a queue, on that queue's core.
class Picker {
 public:
  struct Criteria {
    store::QueueId queue;
    store::QueueOffset start = 0;
    /// Null lets all pass.
    const Filter* filter = nullptr;
    /// If given, the messages whose leases it knows to be in the log are passed over.
    const Tenancy* tenancy = nullptr;
    std::size_t max_messages = 1;
    std::size_t max_bytes = 0;
    /// Whether the first is taken however large it is.
    bool needs_one = true;
  };

  Picker(store::QueueShard& queues, store::LogReader& log) : queues_(queues), log_(log) {}

  /// Looks at 800 entries at most.
  Task<Result<Picking>> pick(Criteria criteria);

 private:
  Task<Result<std::vector<bool>>> sift(const sql::Program& filter,
                                       std::span<const store::QueueEntry> entries);

  store::QueueShard& queues_;
  store::LogReader& log_;
  /// Bounds the bytes of the records that are read for filters.
  Semaphore sifting_{8_MiB};
};

}  // namespace ramjet::broker::pop
