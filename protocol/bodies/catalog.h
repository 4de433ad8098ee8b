#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/result.h"

// Topics, groups and consumer offsets, as bodies and as RocketMQ's state files hold them.
// Parsing fails with invalid_parameter, and leaves it to names.h to judge names.

namespace ramjet::protocol {

class JsonValue;
class JsonWriter;

/// The bits of a topic's permission.
namespace permission {
inline constexpr std::int32_t inherit = 0x1;
inline constexpr std::int32_t write = 0x2;
inline constexpr std::int32_t read = 0x4;
inline constexpr std::int32_t priority = 0x8;
}  // namespace permission

/// Changes whenever its table does, which is how peers know to take the table again.
struct DataVersion {
  std::int64_t counter = 0;
  std::int64_t state_version = 0;
  std::int64_t timestamp_ms = 0;

  bool operator==(const DataVersion&) const = default;
};

Result<DataVersion> parse_data_version(std::string_view text);
std::string to_json(const DataVersion& version);

/// The members that Ramjet does not model, each as JSON, so that they survive a round trip.
using OtherMembers = std::map<std::string, std::string>;

struct TopicConfig {
  std::string name;
  std::int32_t read_queues = 16;
  std::int32_t write_queues = 16;
  std::int32_t permission = permission::read | permission::write;
  std::string filter_type = "SINGLE_TAG";
  std::int32_t sys_flag = 0;
  bool order = false;
  std::map<std::string, std::string> attributes;
  OtherMembers other_members;

  bool operator==(const TopicConfig&) const = default;
};

Result<TopicConfig> parse_topic_config(std::string_view text);
std::string to_json(const TopicConfig& topic);

struct GroupConfig {
  std::string name;
  bool consume_enable = true;
  bool consume_from_min_enable = true;
  bool consume_broadcast_enable = true;
  bool consume_message_orderly = false;
  std::int32_t retry_queues = 1;
  std::int32_t retry_max_times = 16;
  std::int64_t broker_id = 0;
  std::int64_t broker_id_when_slow = 1;
  bool notify_consumer_ids_changed = true;
  std::int32_t sys_flag = 0;
  std::int32_t consume_timeout_minutes = 15;
  std::map<std::string, std::string> attributes;
  OtherMembers other_members = {{"groupRetryPolicy", R"({"type":"CUSTOMIZED"})"}};

  bool operator==(const GroupConfig&) const = default;
};

Result<GroupConfig> parse_group_config(std::string_view text);
std::string to_json(const GroupConfig& group);

/// The bodies of the requests that create several at once.
Result<std::vector<TopicConfig>> parse_topic_configs(std::string_view text);
Result<std::vector<GroupConfig>> parse_group_configs(std::string_view text);

/// Also config/topics.json. Parsed, the topics are in name order.
struct TopicTable {
  DataVersion version;
  std::vector<TopicConfig> topics;
  /// Ramjet's own: where in the log this snapshot was taken.
  std::optional<std::int64_t> catalog_offset;
  OtherMembers other_members;

  bool operator==(const TopicTable&) const = default;
};

Result<TopicTable> parse_topic_table(std::string_view text);
std::string to_json(const TopicTable& table);

/// By group, then topic: the bits of what the group may not do there.
using Prohibitions = std::map<std::string, std::map<std::string, std::int32_t>>;

/// Also config/subscriptionGroup.json. Parsed, the groups are in name order.
struct GroupTable {
  DataVersion version;
  std::vector<GroupConfig> groups;
  Prohibitions forbidden;
  /// Ramjet's own: where in the log this snapshot was taken.
  std::optional<std::int64_t> catalog_offset;
  OtherMembers other_members;

  bool operator==(const GroupTable&) const = default;
};

Result<GroupTable> parse_group_table(std::string_view text);
std::string to_json(const GroupTable& table);

/// One group's progress in one topic.
struct ConsumerOffsets {
  std::string topic;
  std::string group;
  std::map<std::int32_t, std::int64_t> by_queue;

  bool operator==(const ConsumerOffsets&) const = default;
};

/// config/consumerOffset.json.
struct ConsumerOffsetTable {
  DataVersion version;
  std::vector<ConsumerOffsets> entries;

  bool operator==(const ConsumerOffsetTable&) const = default;
};

Result<ConsumerOffsetTable> parse_consumer_offset_table(std::string_view text);
std::string to_json(const ConsumerOffsetTable& table);

// For the bodies that embed a topic table.
void read_value(const JsonValue& json, TopicTable& table);
void write_value(JsonWriter& json, const TopicTable& table);

}  // namespace ramjet::protocol
