#pragma once

#include "broker/catalog/catalog.h"
#include "broker/offsets/consumer_offsets.h"
#include "protocol/messages/admin.h"
#include "protocol/messages/catalog.h"
#include "protocol/router.h"

namespace ramjet::broker {

/// Serves the requests that create, list and delete consumer groups, for all cores.
class GroupAdmin {
 public:
  GroupAdmin(Catalog& catalog, ConsumerOffsets& offsets) : catalog_(catalog), offsets_(offsets) {}

  void register_with(protocol::Router& router);

  Task<Result<void>> handle(protocol::CreateGroupRequest request);
  Task<Result<void>> handle(protocol::CreateGroupsRequest request);
  Task<Result<protocol::BodyResponse>> handle(protocol::ForbidReadingRequest request);
  Task<Result<void>> handle(protocol::DeleteGroupRequest request);
  Task<Result<protocol::BodyResponse>> handle(protocol::GetGroupRequest request);
  Task<void> handle(const protocol::Caller& caller, protocol::GetAllGroupsRequest request);

 private:
  Result<void> prepare(protocol::GroupConfig& group);
  Task<Result<protocol::AllGroupsResponse>> list(protocol::GetAllGroupsRequest request);

  Catalog& catalog_;
  ConsumerOffsets& offsets_;
};

}  // namespace ramjet::broker
