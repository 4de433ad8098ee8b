#pragma once

#include "protocol/bodies/replication.h"
#include "protocol/messages/replication.h"
#include "tests/broker/node.h"
#include "tests/support/blocking_client.h"

namespace ramjet::test {

inline protocol::ReplicationStatus status_of(const Node& node) {
  const auto reply = BlockingClient(node.broker_port).call(protocol::GetReplicationStatusRequest{});
  return protocol::parse_replication_status(reply.body).value();
}

}  // namespace ramjet::test
