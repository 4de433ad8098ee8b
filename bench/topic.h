#pragma once

#include <cstdint>
#include <vector>

#include "bench/workload.h"
#include "protocol/connection.h"

namespace ramjet::bench {

/// Where the consumers begin.
struct StartingPoint {
  /// By queue; none if nothing is read.
  std::vector<std::int64_t> offsets;
  /// How many messages are there to read already.
  std::uint64_t backlog = 0;
  /// For the receipts of pops.
  std::string broker_name;
};

/// A workload that sends creates its topic, or adds the queues that the topic lacks. One that only
/// reads takes the topic as it is, up to the workload's number of queues.
Task<Result<StartingPoint>> prepare_topic(protocol::Connection& broker, const Workload& workload);

}  // namespace ramjet::bench
