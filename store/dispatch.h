#pragma once

#include <string>
#include <vector>

#include "store/queue_files.h"

namespace ramjet::store {

/// What a stretch of the log means for the queues of one core. It is applied in the members' order.
struct Dispatch {
  struct NewQueue {
    QueueId queue;
    std::string topic;
    /// What its files hold already: the entries of the records before `reach`.
    QueueState state;
    LogOffset reach = 0;
  };
  struct Arrival {
    QueueId queue;
    QueueEntry entry;
  };

  std::vector<NewQueue> new_queues;
  std::vector<Arrival> arrivals;
  std::vector<QueueId> dropped_queues;

  bool empty() const { return new_queues.empty() && arrivals.empty() && dropped_queues.empty(); }
};

/// Indexed by core.
using Dispatches = std::vector<Dispatch>;

}  // namespace ramjet::store
