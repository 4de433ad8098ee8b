#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/bodies/catalog.h"
#include "protocol/bodies/routes.h"
#include "protocol/connection.h"
#include "runtime/clock.h"
#include "runtime/log.h"
#include "runtime/result.h"

namespace ramjet::nameserver {

inline constexpr std::size_t max_brokers = 4096;
/// Over all brokers: a topic counts once for each broker name that has it.
inline constexpr std::size_t max_topics = 4'000'000;
/// Of a topic, broker, cluster, zone or address.
inline constexpr std::size_t max_name_bytes = 255;

/// What a broker says of itself when it registers.
struct Announcement {
  std::string cluster;
  std::string name;
  std::int64_t id = protocol::master_id;
  std::string address;
  std::string ha_address;
  std::string zone;
  /// Absent from brokers before 5.0, whose slaves never speak for their group.
  std::optional<bool> enable_acting_master;
  Duration timeout{};
  protocol::ConnectionId connection;
};

/// Which brokers are alive, and which topics they have. It does no I/O and reads no clock.
///
/// Topics belong to their broker group, so a change costs in proportion to the topics that it
/// names, and a look-up in proportion to the number of groups.
class RouteTable {
 public:
  /// Adds or renews a broker. `table` may be any part of its topics: none is ever removed here.
  /// Yields its master if it is a slave that has one; the pointer lasts until the next change.
  Result<const Announcement*> register_broker(Announcement broker,
                                              const protocol::TopicTable& table, Instant now);

  /// Renews a broker's life, and yields the version of its topics; nothing if it is unknown.
  std::optional<protocol::DataVersion> renew(std::string_view cluster, std::string_view address,
                                             Instant now);

  // A group's topics go with its last member.
  void unregister_broker(std::string_view name, std::string_view address);
  void remove_brokers_of(protocol::ConnectionId connection);
  /// Yields the connections of the brokers that it removed.
  std::vector<protocol::ConnectionId> expire(Instant now);

  /// When expire() next has work, unless that broker renews.
  std::optional<Instant> next_expiry() const;

  /// Changes nothing unless every broker in `queues` is registered.
  Result<void> register_topic(const std::string& topic,
                              const std::vector<protocol::QueueData>& queues);

  /// An empty `cluster` means all.
  void delete_topic(const std::string& topic, std::string_view cluster);

  /// Yields the number of the group's topics. Each keeps the override until it is next taken from
  /// a registration.
  std::size_t set_writable(std::string_view name, bool writable);

  /// With a `zone`, it leaves out other zones' groups, unless they have no master.
  std::optional<protocol::Route> route(const std::string& topic, std::string_view zone) const;

  protocol::ClusterInfo cluster_info() const;

  /// By broker id.
  std::map<std::int64_t, std::string> addresses_of(std::string_view name) const;

  struct TopicQuery {
    /// Empty for all.
    std::string_view cluster;
    std::int32_t flags_set = 0;
    std::int32_t flags_clear = 0;
  };

  /// In name order.
  protocol::TopicList topics(const TopicQuery& query) const;

  /// The topics named after clusters and brokers.
  protocol::TopicList system_topics() const;

 private:
  struct Queues {
    std::int32_t read_queues = 0;
    std::int32_t write_queues = 0;
    std::int32_t permission = 0;
    std::int32_t sys_flag = 0;

    bool operator==(const Queues&) const = default;
  };

  struct Topic {
    Queues declared;
    /// What routes show: the declared permission, or an operator's override.
    std::int32_t permission = 0;
  };

  struct Member {
    Announcement broker;
    protocol::DataVersion version;
    Instant deadline;
  };

  /// A master and its slaves. Its lowest id speaks for it.
  struct Group {
    /// By broker id; never empty.
    std::map<std::int64_t, Member> members;
    absl::flat_hash_map<std::string, Topic> topics;

    const Announcement& speaker() const { return members.begin()->second.broker; }
    bool has_master() const { return speaker().id == protocol::master_id; }
    protocol::BrokerData describe() const;
  };

  const Member* find_member(std::string_view name, std::int64_t id) const;
  Result<void> check_room(const Announcement& broker, const protocol::TopicTable& table) const;
  Result<void> check_room_for_topics(std::size_t added) const;
  static void take_topics(Group& group, const protocol::TopicTable& table, bool is_new_version);

  template <typename Predicate>
  void remove_members(std::string_view cause, Predicate should_go);

  std::map<std::string, Group, std::less<>> groups_;
  log::Throttle conflicts_;
};

}  // namespace ramjet::nameserver
