#pragma once

#include <span>
#include "broker/consume/heartbeats.h"
#include "broker/consume/offset_queries.h"
#include "broker/consume/pulls.h"
#include "broker/consume/queue_locks.h"
#include "broker/consume/rewinds.h"
#include "broker/consume/status_polls.h"
#include "protocol/server.h"

namespace ramjet::broker {

/// The services that consumers use, wired together. The catalog's core owns it.
class Consumption {
 public:
  Consumption(const Options& options, const Standing& standing, Catalog& catalog, Members& members,
              Producers& producers, store::Store& store, protocol::Server& server,
              PerCore<Meter>& meters);

  void register_with(protocol::Router& router, CoreId core);

  /// Await start() once the catalog is loaded, and stop() at the end whatever start() yielded.
  Task<Result<void>> start();
  Task<Result<void>> stop() { co_return co_await offsets_.stop(); }

  /// Await it after start() and before the client port opens. In a classic master, it takes over
  /// the progress that consumers have made on its slaves. It ends within 4 s, whatever they do.
  Task<Result<void>> collect_from_slaves(Endpoint advertised);

  /// Call it once the log and the catalog lead.
  Task<Result<void>> lead();

  /// Call it before start().
  void inspect_leases_with(LeaseInspector& leases) { leases_ = &leases; }

  // For any core.

  /// The ranges have all that has been acknowledged.
  Task<void> inspect(std::span<Place> places);
  Task<std::size_t> parked_pulls();

  ConsumerOffsets& offsets() { return offsets_; }
  LockHolders& lock_holders() { return queue_locks_; }

 private:
  Task<void> begin_watching();
  Task<void> inspect_here(std::span<Place> places);

  const Options& options_;
  store::Store& store_;
  LeaseInspector* leases_ = nullptr;
  ConsumerOffsets offsets_;
  OffsetQueries offset_queries_;
  QueueLocks queue_locks_;
  PerCore<FilterCompiler> filters_;
  PerCore<Heartbeats> heartbeats_;
  PerCore<Scanner> scanners_;
  PerCore<Pulls> pulls_;
  Rewinds rewinds_;
  StatusPolls status_polls_;
};

}  // namespace ramjet::broker
