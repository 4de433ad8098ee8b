#include "broker/members/producers.h"

namespace ramjet::broker {

using protocol::ConnectionId;

void Producers::beat(ConnectionId connection, std::string client_id,
                     std::vector<std::string> groups) {
  const auto known = clients_.find(connection);
  if (known == clients_.end() || known->second.id != client_id || known->second.groups != groups) {
    leave_all(connection);
    for (const std::string& group : groups) groups_[group].connections.insert(connection);
  }
  by_client_id_[client_id] = connection;
  clients_[connection] = {std::move(client_id), std::move(groups), now() + timeout_};
}

void Producers::leave(ConnectionId connection, const std::string& group) {
  const auto found = groups_.find(group);
  if (found == groups_.end() || found->second.connections.erase(connection) == 0) return;
  if (found->second.connections.empty()) groups_.erase(found);
  if (const auto client = clients_.find(connection); client != clients_.end()) {
    std::erase(client->second.groups, group);
  }
}

void Producers::leave_all(ConnectionId connection) {
  const auto client = clients_.extract(connection);
  if (client.empty()) return;
  for (const std::string& group : client.mapped().groups) leave(connection, group);
  const auto latest = by_client_id_.find(client.mapped().id);
  if (latest != by_client_id_.end() && latest->second == connection) by_client_id_.erase(latest);
}

std::optional<ConnectionId> Producers::next_in_group(std::string_view group) {
  const auto found = groups_.find(group);
  if (found == groups_.end()) return std::nullopt;
  auto& [connections, last_taken] = found->second;
  for (std::size_t tried = 0; tried < connections.size(); ++tried) {
    const auto next = connections.upper_bound(last_taken);
    last_taken = next != connections.end() ? *next : *connections.begin();
    if (clients_.at(last_taken).expiry > now()) return last_taken;
  }
  return std::nullopt;
}

std::optional<ConnectionId> Producers::find_client(const std::string& client_id) const {
  const auto found = by_client_id_.find(client_id);
  if (found == by_client_id_.end()) return std::nullopt;
  return found->second;
}

}  // namespace ramjet::broker
