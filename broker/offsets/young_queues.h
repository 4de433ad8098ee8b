#pragma once

#include "store/store.h"

namespace ramjet::broker {

/// A new group reads a young queue from the start, whatever it asked for, and applications rely on
/// that. Young is RocketMQ 4.9's rule: the first message is within 40% of memory of the log's end.
/// In doubt it is young, since the other answer would have a consumer skip messages.
class YoungQueues {
 public:
  explicit YoungQueues(store::Store& store);

  Task<bool> has(store::QueueId queue, store::QueueRange range) const;

 private:
  store::Store& store_;
  const store::LogOffset young_bytes_;
};

}  // namespace ramjet::broker
