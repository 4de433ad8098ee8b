#pragma once

#include "broker/members/members.h"
#include "protocol/bodies/positions.h"
#include "protocol/messages/rewinding.h"
#include "protocol/server.h"

namespace ramjet::broker {

/// Serves the request that asks a group's members where they are in a topic, for all cores. They
/// are asked all at once, and one that gives no usable answer in time is left out.
class StatusPolls {
 public:
  StatusPolls(Members& members, protocol::Server& server) : members_(members), server_(server) {}

  void register_with(protocol::Router& router);

  Task<Result<protocol::BodyResponse>> handle(protocol::GetGroupStatusRequest request);

 private:
  Task<void> collect(protocol::ConnectionId id, std::string client_id,
                     protocol::GetMemberStatusRequest question, protocol::GroupStatus* status);
  Task<Result<protocol::MemberStatus>> ask(protocol::ConnectionId id,
                                           protocol::GetMemberStatusRequest question);

  Members& members_;
  protocol::Server& server_;
};

}  // namespace ramjet::broker
