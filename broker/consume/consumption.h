#pragma once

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
  Consumption(const Options& options, Catalog& catalog, Members& members, Producers& producers,
              store::Store& store, protocol::Server& server);

  void register_with(protocol::Router& router, CoreId core);

  /// Await start() once the catalog is loaded, and stop() at the end whatever start() yielded.
  Task<Result<void>> start() { co_return co_await offsets_.load(); }
  Task<Result<void>> stop() { co_return co_await offsets_.stop(); }

  ConsumerOffsets& offsets() { return offsets_; }
  LockHolders& lock_holders() { return queue_locks_; }

 private:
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
