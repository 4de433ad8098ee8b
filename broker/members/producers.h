#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/connection.h"
#include "protocol/guard.h"

namespace ramjet::broker {

/// The connections on which the broker can call producers. It is for the catalog's core.
class Producers {
 public:
  /// As its last heartbeat had it.
  struct Client {
    std::string id;
    std::vector<std::string> groups;
    std::string address;
    protocol::Language language{};
    std::int32_t version = 0;
    protocol::SharedClearance clearance;
    Instant heard_at = now();
  };

  /// One whose heartbeats have stopped for `timeout` is passed over.
  explicit Producers(Duration timeout) : timeout_(timeout) {}

  void beat(protocol::ConnectionId connection, Client client);
  void leave(protocol::ConnectionId connection, const std::string& group);
  void leave_all(protocol::ConnectionId connection);

  /// Takes the group's live connections in turn, and passes over those with no right to `half`.
  std::optional<protocol::ConnectionId> next_in_group(std::string_view group,
                                                      const protocol::RecordView& half);

  /// The connection of the client's latest heartbeat.
  std::optional<protocol::ConnectionId> find_client(const std::string& client_id) const;

  /// Those that are live and in any group. They last until the caller awaits anything.
  std::vector<const Client*> list() const;

 private:
  struct Group {
    std::set<protocol::ConnectionId> connections;
    protocol::ConnectionId last_taken;
  };

  bool is_live(const Client& client) const { return now() < client.heard_at + timeout_; }

  const Duration timeout_;
  std::map<protocol::ConnectionId, Client> clients_;
  std::map<std::string, protocol::ConnectionId> by_client_id_;
  std::map<std::string, Group, std::less<>> groups_;
};

}  // namespace ramjet::broker
