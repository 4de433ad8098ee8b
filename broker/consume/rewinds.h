#pragma once

#include <map>

#include "broker/catalog/catalog.h"
#include "broker/consume/offset_queries.h"
#include "broker/consume/scanner.h"
#include "broker/members/members.h"
#include "broker/offsets/consumer_offsets.h"
#include "protocol/messages/rewinding.h"
#include "protocol/server.h"

namespace ramjet::broker {

/// Serves the request that moves a group to another place in a topic, for all cores. Either the
/// broker stores the offsets and tells the next pulls, or it asks the members to move themselves.
class Rewinds {
 public:
  Rewinds(const Options& options, const Standing& standing, Catalog& catalog, Members& members,
          ConsumerOffsets& offsets, OffsetQueries& queries, PerCore<Scanner>& scanners,
          protocol::Server& server)
      : options_(options),
        standing_(standing),
        catalog_(catalog),
        members_(members),
        offsets_(offsets),
        queries_(queries),
        scanners_(scanners),
        server_(server) {}

  void register_with(protocol::Router& router);

  Task<Result<protocol::BodyResponse>> handle(protocol::ResetOffsetRequest request);

 private:
  using Request = protocol::ResetOffsetRequest;

  struct Targets {
    store::TopicId topic{};
    std::map<std::int32_t, store::QueueOffset> by_queue;
  };

  Task<Result<Targets>> find_targets(const Request& request);
  Task<Result<store::QueueOffset>> find_target(const Request& request, std::int32_t queue_id);
  Task<Result<void>> reset_here(const Request& request, const Targets& targets);
  Task<Result<void>> reset_through_members(const Request& request, Targets& targets);
  Task<Result<void>> hold_back(const Request& request, Targets& targets);
  std::string body_for(protocol::Language reader, const Request& request,
                       const Targets& targets) const;

  const Options& options_;
  const Standing& standing_;
  Catalog& catalog_;
  Members& members_;
  ConsumerOffsets& offsets_;
  OffsetQueries& queries_;
  PerCore<Scanner>& scanners_;
  protocol::Server& server_;
};

}  // namespace ramjet::broker
