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

/// Empty while its port is closed, as when it starts over.
inline protocol::ReplicationStatus status_if_open(const Node& node,
                                                  const protocol::Credentials& login = {}) {
  Descriptor socket = connect_to(node.broker_port);
  if (!socket.valid()) return {};
  BlockingClient client(std::move(socket));
  client.credentials = login;
  client.start(protocol::GetReplicationStatusRequest{});
  const auto reply = client.next_reply();
  if (!reply) return {};
  return protocol::parse_replication_status(reply->frame().body)
      .value_or(protocol::ReplicationStatus{});
}

}  // namespace ramjet::test
