#include "broker/members/producers.h"

namespace ramjet::broker {

using protocol::ConnectionId;

void Producers::beat(ConnectionId connection, Client client) {
  const auto known = clients_.find(connection);
  if (known == clients_.end() || known->second.id != client.id ||
      known->second.groups != client.groups) {
    leave_all(connection);
    for (const std::string& group : client.groups) groups_[group].connections.insert(connection);
  }
  by_client_id_[client.id] = connection;
  clients_[connection] = std::move(client);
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

std::optional<ConnectionId> Producers::next_in_group(std::string_view group,
                                                     const protocol::RecordView& half) {
  const auto found = groups_.find(group);
  if (found == groups_.end()) return std::nullopt;
  auto& [connections, last_taken] = found->second;
  for (std::size_t tried = 0; tried < connections.size(); ++tried) {
    const auto next = connections.upper_bound(last_taken);
    last_taken = next != connections.end() ? *next : *connections.begin();
    const Client& client = clients_.at(last_taken);
    if (is_live(client) && check(client.clearance, half)) return last_taken;
  }
  return std::nullopt;
}

std::optional<ConnectionId> Producers::find_client(const std::string& client_id) const {
  const auto found = by_client_id_.find(client_id);
  if (found == by_client_id_.end()) return std::nullopt;
  return found->second;
}

std::vector<const Producers::Client*> Producers::list() const {
  std::vector<const Client*> live;
  for (const auto& [connection, client] : clients_) {
    if (is_live(client) && !client.groups.empty()) live.push_back(&client);
  }
  return live;
}

}  // namespace ramjet::broker
