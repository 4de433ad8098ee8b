#pragma once

#include "broker/survey/vitals.h"
#include "protocol/server.h"
#include "runtime/cross_core.h"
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

/// Reads the vitals from the services. It is for the catalog's core.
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
