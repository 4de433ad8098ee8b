#pragma once

#include "broker/append/budget.h"
#include "protocol/messages/request_reply.h"
#include "protocol/server.h"

namespace ramjet::broker {

/// Hands replies to the requesters whose connections are on one core.
class Courier {
 public:
  /// One requester may leave `requester_bytes` of replies unanswered, and all of them a few times
  /// that.
  Courier(protocol::Server& server, std::size_t requester_bytes);

  /// Succeeds once the requester says that it has the reply. It never waits for room, so a silent
  /// requester slows no replier down.
  Task<Result<void>> hand_over(protocol::ConnectionId requester, protocol::PushReplyRequest reply);

 private:
  protocol::Connection* find(protocol::ConnectionId requester) const;

  protocol::Server& server_;
  Budget unanswered_;
};

}  // namespace ramjet::broker
