#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/append/budget.h"
#include "protocol/bodies/replication.h"
#include "protocol/server.h"
#include "runtime/cross_core.h"
#include "runtime/disk.h"
#include "store/store.h"

namespace ramjet::broker {

class Catalog;
class Consumption;
class Coordinator;
class Registration;
class Replication;
class Retention;
class Sends;
class Timetable;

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
  /// Of the requests with these codes that succeeded, and were not parked.
  Latencies latencies_of(std::initializer_list<protocol::RequestCode> codes) const;
  Latencies send_latencies() const;
  Latencies pull_latencies() const;
};

/// Takes the readings. It is for the catalog's core.
struct Gauges {
  Task<Vitals> read() const;

  /// Fails, with the cause, while a master cannot acknowledge or a replica does not hear its
  /// master. A full disk is no such cause: consumers are still served.
  Task<Result<void>> check_readiness() const;

  const Catalog& catalog;
  protocol::Server& server;
  PerCore<Sends>& sends;
  Consumption& consumption;
  store::Store& store;
  Replication& replication;
  const Retention& retention;
  const Timetable& timetable;
  const Coordinator& coordinator;
  const Registration& registration;
  std::int64_t started_ms = wall_time_ms();
};

}  // namespace ramjet::broker
