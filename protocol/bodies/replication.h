#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/result.h"

namespace ramjet::protocol {

/// One broker's view of its group.
struct ReplicationStatus {
  struct Replica {
    /// 0 if it has not said, as in RocketMQ's protocol.
    std::int64_t id = 0;
    std::string address;
    /// How much it has acknowledged.
    std::int64_t log_end = 0;
  };

  std::string broker_name;
  /// broker.id and replication.role.
  std::int64_t id = 0;
  std::string role;
  bool is_master = false;
  /// Of a master: whether it acknowledges sends. Of a replica: whether it hears its master.
  bool is_healthy = false;
  /// What is wrong and what to do about it, or nothing.
  std::string trouble;

  std::int64_t log_start = 0;
  std::int64_t confirmed_end = 0;
  std::int64_t log_end = 0;

  /// Only an elected group has these.
  std::int64_t epoch = 0;
  std::int64_t master_id = 0;
  std::vector<std::int64_t> in_sync;

  /// Those that are connected to a master.
  std::vector<Replica> replicas;
  /// The replication port of the master that a slave follows. It is not in the JSON.
  std::string master_address;
};

std::string to_json(const ReplicationStatus& status);
Result<ReplicationStatus> parse_replication_status(std::string_view text);

}  // namespace ramjet::protocol
