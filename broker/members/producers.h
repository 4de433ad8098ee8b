#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/connection.h"

namespace ramjet::broker {

/// The connections on which the broker can call producers. It is for the catalog's core.
class Producers {
 public:
  /// One whose heartbeats have stopped for `timeout` is passed over.
  explicit Producers(Duration timeout) : timeout_(timeout) {}

  /// The groups replace those of the connection's last heartbeat.
  void beat(protocol::ConnectionId connection, std::string client_id,
            std::vector<std::string> groups);
  void leave(protocol::ConnectionId connection, const std::string& group);
  void leave_all(protocol::ConnectionId connection);

  /// Takes the group's live connections in turn.
  std::optional<protocol::ConnectionId> next_in_group(std::string_view group);

  /// The connection of the client's latest heartbeat.
  std::optional<protocol::ConnectionId> find_client(const std::string& client_id) const;

 private:
  struct Client {
    std::string id;
    std::vector<std::string> groups;
    Instant expiry;
  };
  struct Group {
    std::set<protocol::ConnectionId> connections;
    protocol::ConnectionId last_taken;
  };

  const Duration timeout_;
  std::map<protocol::ConnectionId, Client> clients_;
  std::map<std::string, protocol::ConnectionId> by_client_id_;
  std::map<std::string, Group, std::less<>> groups_;
};

}  // namespace ramjet::broker
