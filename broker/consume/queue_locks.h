#pragma once

#include <vector>

#include "broker/catalog/catalog.h"
#include "broker/members/lock_holders.h"
#include "broker/offsets/place.h"
#include "broker/role/standing.h"
#include "protocol/bodies/clients.h"
#include "protocol/messages/clients.h"
#include "protocol/router.h"
#include "runtime/cross_core.h"

namespace ramjet::broker {

/// The locks by which an ordered consumer keeps the rest of its group off a queue. A lock outlasts
/// its holder's connection, because a client that is cut off may still be working. For all cores.
class QueueLocks final : public LockHolders {
 public:
  QueueLocks(Duration timeout, const Standing& standing, Catalog& catalog);
  ~QueueLocks();

  Task<bool> holds_any(std::string group) override;
  /// For the queue's core.
  void inspect(Place& place);

  void register_with(protocol::Router& router);

  Task<Result<protocol::BodyResponse>> handle(protocol::LockQueuesRequest request);
  Task<Result<void>> handle(protocol::UnlockQueuesRequest request);

 private:
  class Shard;
  struct Claim;

  Result<void> check_standing() const;

  /// Yields a claim for each core, with the queues that exist and are that core's.
  Result<std::vector<Claim>> split(std::string_view body);

  const Standing& standing_;
  Catalog& catalog_;
  PerCore<Shard> shards_;
};

}  // namespace ramjet::broker
