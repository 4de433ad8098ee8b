#pragma once

#include <absl/container/flat_hash_set.h>

#include "broker/catalog/catalog.h"
#include "broker/members/members.h"
#include "broker/members/producers.h"
#include "broker/role/standing.h"
#include "protocol/messages/clients.h"
#include "protocol/router.h"

namespace ramjet::broker {

/// Serves one core's requests by which clients join, leave and list consumer groups.
class Heartbeats {
 public:
  Heartbeats(const Standing& standing, Catalog& catalog, Members& members, Producers& producers,
             FilterCompiler& filters)
      : standing_(standing),
        catalog_(catalog),
        members_(members),
        producers_(producers),
        filters_(filters) {}

  void register_with(protocol::Router& router);

  Task<Result<void>> handle(const protocol::Caller& caller, protocol::HeartbeatRequest request);
  Task<Result<void>> handle(const protocol::Caller& caller,
                            protocol::UnregisterClientRequest request);
  Result<protocol::BodyResponse> handle(const protocol::GetConsumerListRequest& request);
  Result<void> handle(const protocol::CheckClientConfigRequest& request);

 private:
  Task<bool> prepare_group(std::string name);

  const Standing& standing_;
  Catalog& catalog_;
  Members& members_;
  Producers& producers_;
  FilterCompiler& filters_;
  /// The connections whose closing matters to a group.
  absl::flat_hash_set<std::uint64_t> joined_;
};

}  // namespace ramjet::broker
