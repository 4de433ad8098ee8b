#include "nameserver/route_table.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::nameserver {
namespace {

using protocol::excerpt;
using protocol::ResponseCode;
namespace permission = protocol::permission;

/// Names are not held to a topic's alphabet: a broker registers a topic named after itself, and is
/// by default named after its host.
Result<void> check_length(std::string_view name) {
  if (name.size() <= max_name_bytes) return {};
  return fail(ResponseCode::invalid_parameter, "the name {} has {} bytes; the limit is {}",
              excerpt(name), name.size(), max_name_bytes);
}

Result<void> check_names(const Announcement& broker, const protocol::TopicTable& table) {
  for (const std::string* name :
       {&broker.cluster, &broker.name, &broker.address, &broker.ha_address, &broker.zone}) {
    if (auto checked = check_length(*name); !checked) return checked;
  }
  for (const protocol::TopicConfig& topic : table.topics) {
    if (auto checked = check_length(topic.name); !checked) return checked;
  }
  return {};
}

bool is_same_process(const Announcement& one, const Announcement& other) {
  return one.address == other.address && one.cluster == other.cluster;
}

protocol::TopicList sorted_list(std::vector<std::string_view> names) {
  std::sort(names.begin(), names.end());
  return {.topics = {names.begin(), std::unique(names.begin(), names.end())}};
}

}  // namespace

template <typename Predicate>
void RouteTable::remove_members(std::string_view cause, Predicate should_go) {
  for (auto& [name, group] : groups_) {
    std::erase_if(group.members, [&](const auto& entry) {
      const Member& member = entry.second;
      if (!should_go(member)) return false;
      log::info("broker {} (id {}) at {} left the routes: {}", member.broker.name, member.broker.id,
                member.broker.address, cause);
      return true;
    });
  }
  std::erase_if(groups_, [](const auto& entry) { return entry.second.members.empty(); });
}

Result<const Announcement*> RouteTable::register_broker(Announcement broker,
                                                        const protocol::TopicTable& table,
                                                        Instant now) {
  if (const auto checked = check_names(broker, table); !checked) return pass_on(checked);
  if (broker.id < 0) {
    return fail(ResponseCode::invalid_parameter, "the broker id {} is negative", broker.id);
  }
  const Member* const holder = find_member(broker.name, broker.id);
  const bool is_known = holder != nullptr && is_same_process(holder->broker, broker);
  const bool has_rival = holder != nullptr && !is_known;

  // A deposed master that has not heard the news. RocketMQ answers it with success too.
  if (has_rival && holder->version.state_version > table.version.state_version) {
    conflicts_.warn("{} may not be broker {} (id {}): {} is, with a later state version",
                    broker.address, broker.name, broker.id, holder->broker.address);
    remove_members("it claimed an id that is taken",
                   [&](const Member& member) { return is_same_process(member.broker, broker); });
    return nullptr;
  }
  // A lone topic is an update. Taking it for the whole table would hide the others.
  if (!is_known && table.topics.size() == 1) {
    return fail(ResponseCode::system_error,
                "broker {} must register all its topics before it registers one",
                excerpt(broker.name));
  }
  if (const auto room = check_room(broker, table); !room) return pass_on(room);

  if (has_rival) {
    conflicts_.warn("{} replaces {} as broker {} (id {})", broker.address, holder->broker.address,
                    broker.name, broker.id);
  } else if (!is_known) {
    log::info("broker {} (id {}) at {} joined the routes", broker.name, broker.id, broker.address);
  }
  const bool is_new_version = !is_known || holder->version != table.version;
  const Member& member = groups_[broker.name].members[broker.id] = {
      .broker = broker, .version = table.version, .deadline = now + broker.timeout};
  remove_members("it has a new name or id", [&](const Member& other) {
    return &other != &member && is_same_process(other.broker, broker);
  });

  Group& group = groups_[broker.name];
  if (group.speaker().id != broker.id) return group.has_master() ? &group.speaker() : nullptr;
  if (group.has_master() || broker.enable_acting_master.has_value()) {
    take_topics(group, table, is_new_version);
  }
  return nullptr;
}

void RouteTable::take_topics(Group& group, const protocol::TopicTable& table, bool is_new_version) {
  for (const protocol::TopicConfig& config : table.topics) {
    const Queues queues{config.read_queues, config.write_queues, config.permission,
                        config.sys_flag};
    Topic& topic = group.topics[config.name];
    // The later parts of a split registration may repeat the first part's version.
    if (is_new_version || topic.declared != queues) topic = {queues, queues.permission};
  }
}

Result<void> RouteTable::check_room(const Announcement& broker,
                                    const protocol::TopicTable& table) const {
  std::size_t brokers = find_member(broker.name, broker.id) == nullptr ? 1 : 0;
  for (const auto& [name, group] : groups_) brokers += group.members.size();
  if (brokers > max_brokers) {
    return fail(ResponseCode::system_error, "this name server has its limit of {} brokers",
                max_brokers);
  }
  const auto group = groups_.find(broker.name);
  return check_room_for_topics(std::ranges::count_if(table.topics, [&](const auto& topic) {
    return group == groups_.end() || !group->second.topics.contains(topic.name);
  }));
}

Result<void> RouteTable::check_room_for_topics(std::size_t added) const {
  std::size_t total = added;
  for (const auto& [name, group] : groups_) total += group.topics.size();
  if (total <= max_topics) return {};
  return fail(ResponseCode::system_error,
              "{} more topics would pass this name server's limit of {}", added, max_topics);
}

const RouteTable::Member* RouteTable::find_member(std::string_view name, std::int64_t id) const {
  const auto group = groups_.find(name);
  if (group == groups_.end()) return nullptr;
  const auto member = group->second.members.find(id);
  return member == group->second.members.end() ? nullptr : &member->second;
}

std::optional<protocol::DataVersion> RouteTable::renew(std::string_view cluster,
                                                       std::string_view address, Instant now) {
  for (auto& [name, group] : groups_) {
    for (auto& [id, member] : group.members) {
      if (member.broker.address != address || member.broker.cluster != cluster) continue;
      member.deadline = now + member.broker.timeout;
      return member.version;
    }
  }
  return std::nullopt;
}

void RouteTable::unregister_broker(std::string_view name, std::string_view address) {
  remove_members("it unregistered", [&](const Member& member) {
    return member.broker.name == name && member.broker.address == address;
  });
}

void RouteTable::remove_brokers_of(protocol::ConnectionId connection) {
  remove_members("its connection closed",
                 [&](const Member& member) { return member.broker.connection == connection; });
}

std::vector<protocol::ConnectionId> RouteTable::expire(Instant now) {
  std::vector<protocol::ConnectionId> connections;
  remove_members("it fell silent", [&](const Member& member) {
    if (member.deadline > now) return false;
    connections.push_back(member.broker.connection);
    return true;
  });
  return connections;
}

std::optional<Instant> RouteTable::next_expiry() const {
  std::optional<Instant> earliest;
  for (const auto& [name, group] : groups_) {
    for (const auto& [id, member] : group.members) {
      earliest = std::min(member.deadline, earliest.value_or(Instant::max()));
    }
  }
  return earliest;
}

Result<void> RouteTable::register_topic(const std::string& topic,
                                        const std::vector<protocol::QueueData>& queues) {
  if (auto checked = check_length(topic); !checked) return checked;
  std::size_t added = 0;
  for (const protocol::QueueData& data : queues) {
    const auto group = groups_.find(data.broker_name);
    if (group == groups_.end()) {
      return fail(ResponseCode::system_error, "broker {} is not registered",
                  excerpt(data.broker_name));
    }
    if (!group->second.topics.contains(topic)) ++added;
  }
  if (auto room = check_room_for_topics(added); !room) return room;

  for (const protocol::QueueData& data : queues) {
    groups_[data.broker_name].topics[topic] = {
        {data.read_queues, data.write_queues, data.permission, data.sys_flag}, data.permission};
  }
  return {};
}

void RouteTable::delete_topic(const std::string& topic, std::string_view cluster) {
  for (auto& [name, group] : groups_) {
    if (cluster.empty() || group.speaker().cluster == cluster) group.topics.erase(topic);
  }
}

std::size_t RouteTable::set_writable(std::string_view name, bool writable) {
  const auto group = groups_.find(name);
  if (group == groups_.end()) return 0;
  for (auto& [topic_name, topic] : group->second.topics) {
    topic.permission =
        writable ? permission::read | permission::write : topic.permission & ~permission::write;
  }
  return group->second.topics.size();
}

protocol::BrokerData RouteTable::Group::describe() const {
  protocol::BrokerData data{.cluster = speaker().cluster,
                            .name = speaker().name,
                            .enable_acting_master = speaker().enable_acting_master.value_or(false)};
  if (!speaker().zone.empty()) data.zone = speaker().zone;
  for (const auto& [id, member] : members) data.addresses[id] = member.broker.address;
  return data;
}

std::optional<protocol::Route> RouteTable::route(const std::string& topic,
                                                 std::string_view zone) const {
  std::optional<protocol::Route> route;
  for (const auto& [name, group] : groups_) {
    const auto found = group.topics.find(topic);
    if (found == group.topics.end()) continue;
    if (!route) route.emplace();
    const bool in_zone =
        zone.empty() || absl::EqualsIgnoreCase(group.speaker().zone, {zone.data(), zone.size()});
    if (!in_zone && group.has_master()) continue;

    const auto& [declared, allowed] = found->second;
    const protocol::BrokerData& broker = route->brokers.emplace_back(group.describe());
    // A slave that stands in for its master only serves reads.
    const bool stands_in = broker.enable_acting_master && !group.has_master();
    route->queues.push_back({.broker_name = name,
                             .read_queues = declared.read_queues,
                             .write_queues = declared.write_queues,
                             .permission = stands_in ? allowed & ~permission::write : allowed,
                             .sys_flag = declared.sys_flag});
  }
  return route;
}

protocol::ClusterInfo RouteTable::cluster_info() const {
  protocol::ClusterInfo info;
  for (const auto& [name, group] : groups_) {
    info.brokers[name] = group.describe();
    info.clusters[group.speaker().cluster].push_back(name);
  }
  return info;
}

std::map<std::int64_t, std::string> RouteTable::addresses_of(std::string_view name) const {
  const auto group = groups_.find(name);
  if (group == groups_.end()) return {};
  return group->second.describe().addresses;
}

protocol::TopicList RouteTable::topics(const TopicQuery& query) const {
  std::vector<std::string_view> names;
  for (const auto& [name, group] : groups_) {
    if (!query.cluster.empty() && group.speaker().cluster != query.cluster) continue;
    for (const auto& [topic_name, topic] : group.topics) {
      const std::int32_t flags = topic.declared.sys_flag & (query.flags_set | query.flags_clear);
      if (flags == query.flags_set) names.push_back(topic_name);
    }
  }
  return sorted_list(std::move(names));
}

protocol::TopicList RouteTable::system_topics() const {
  std::vector<std::string_view> names;
  for (const auto& [name, group] : groups_) {
    names.push_back(name);
    names.push_back(group.speaker().cluster);
  }
  protocol::TopicList list = sorted_list(std::move(names));
  if (!groups_.empty()) list.broker_address = groups_.begin()->second.speaker().address;
  return list;
}

}  // namespace ramjet::nameserver
