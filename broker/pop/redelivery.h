#pragma once

#include <span>

#include "broker/catalog/catalog.h"
#include "broker/pop/lease.h"
#include "broker/pop/lobby.h"
#include "broker/traffic/meter.h"

namespace ramjet::broker::pop {

/// A lease that has run out. Its key's topic id is not used.
struct Expiry {
  Key key;
  Lease lease;
};

/// Copies the messages of expired leases to their groups' retry topics. For any core.
class Redelivery {
 public:
  Redelivery(Catalog& catalog, store::Store& store, protocol::Host store_host,
             ConsumerOffsets& offsets, PerCore<Lobby>& lobbies, PerCore<Meter>& meters)
      : catalog_(catalog),
        store_(store),
        store_host_(store_host),
        offsets_(offsets),
        lobbies_(lobbies),
        meters_(meters) {}

  /// Leaves in each lease the offsets that are still owed, and then fails with one of the causes.
  /// A message that has expired is not owed, nor is one of a deleted topic or group.
  Task<Result<void>> send(std::span<Expiry> expiries);

 private:
  struct Step;

  Task<Result<void>> add(Step& step, Expiry& expiry);
  Task<Result<Topic>> retry_topic_for(const Key& key);
  Task<Result<void>> copy(Step& step);

  Catalog& catalog_;
  store::Store& store_;
  const protocol::Host store_host_;
  ConsumerOffsets& offsets_;
  PerCore<Lobby>& lobbies_;
  PerCore<Meter>& meters_;
};

}  // namespace ramjet::broker::pop
