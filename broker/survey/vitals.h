#pragma once

#include <optional>

#include "broker/append/budget.h"
#include "protocol/bodies/replication.h"
#include "protocol/server.h"
#include "runtime/disk.h"
#include "store/store.h"

namespace ramjet::broker {

/// How the broker as a whole stands.
struct Vitals {
  std::int64_t started_ms = 0;
  std::size_t topics = 0;
  std::size_t groups = 0;
  std::int64_t name_servers = 0;

  protocol::Server::Statistics server;
  Pressure pressure;
  std::size_t parked_pulls = 0;

  store::Statistics store;
  protocol::ReplicationStatus replication;
  /// Of the log's disk.
  std::optional<Space> disk;
  /// Why that is too full for sends.
  std::optional<Error> refusal;
  std::optional<std::int64_t> oldest_message_ms;

  std::int64_t pending_timers = 0;
  /// How late the first of those is.
  std::int64_t timer_delay_ms = 0;
  std::size_t open_transactions = 0;

  std::int64_t log_bytes() const { return replication.log_end - replication.log_start; }
  std::optional<double> disk_used_ratio() const;
  /// That of a master's slowest replica, if it has any.
  std::optional<std::int64_t> replica_lag_bytes() const;
  /// Both are of the requests that succeeded, and were not parked.
  Latencies send_latencies() const;
  Latencies pull_latencies() const;
};

}  // namespace ramjet::broker
