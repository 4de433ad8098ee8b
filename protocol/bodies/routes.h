#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/result.h"

// What a name server tells its clients. Parsing fails with invalid_parameter.

namespace ramjet::protocol {

inline constexpr std::int64_t master_id = 0;

/// A master and its slaves, which share a name.
struct BrokerData {
  std::string cluster;
  std::string name;
  /// By broker id.
  std::map<std::int64_t, std::string> addresses;
  bool enable_acting_master = false;
  std::optional<std::string> zone;

  bool operator==(const BrokerData&) const = default;
};

/// A topic's queues on one broker.
struct QueueData {
  std::string broker_name;
  std::int32_t read_queues = 0;
  std::int32_t write_queues = 0;
  std::int32_t permission = 0;
  std::int32_t sys_flag = 0;

  bool operator==(const QueueData&) const = default;
};

struct Route {
  std::vector<BrokerData> brokers;
  std::vector<QueueData> queues;
  /// Such as "broker-a:8;broker-b:8": a fixed list of queues for producers to use.
  std::optional<std::string> order_topic_conf;

  bool operator==(const Route&) const = default;
};

/// Clients from RocketMQ 4.9.4 on get routes in standard JSON.
inline constexpr std::int32_t first_standard_json_version = 401;

Result<Route> parse_route(std::string_view text);

/// Unless `standard_json` is set, broker ids are bare keys, which old Go clients need.
std::string to_json(const Route& route, bool standard_json);

struct ClusterInfo {
  /// By name.
  std::map<std::string, BrokerData> brokers;
  /// Each cluster's broker names.
  std::map<std::string, std::vector<std::string>> clusters;

  bool operator==(const ClusterInfo&) const = default;
};

Result<ClusterInfo> parse_cluster_info(std::string_view text);
std::string to_json(const ClusterInfo& info);

struct MemberGroup {
  std::string cluster;
  std::string broker_name;
  /// By broker id.
  std::map<std::int64_t, std::string> addresses;

  bool operator==(const MemberGroup&) const = default;
};

Result<MemberGroup> parse_member_group(std::string_view text);
std::string to_json(const MemberGroup& group);

struct TopicList {
  std::vector<std::string> topics;
  /// With the system topics: a broker to ask for the rest of them.
  std::optional<std::string> broker_address;

  bool operator==(const TopicList&) const = default;
};

Result<TopicList> parse_topic_list(std::string_view text);
std::string to_json(const TopicList& list);

struct KeyValues {
  std::map<std::string, std::string> table;

  bool operator==(const KeyValues&) const = default;
};

Result<KeyValues> parse_key_values(std::string_view text);
std::string to_json(const KeyValues& values);

}  // namespace ramjet::protocol
