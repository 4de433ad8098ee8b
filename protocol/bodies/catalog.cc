#include "protocol/bodies/catalog.h"

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"

namespace ramjet::protocol {
namespace {

constexpr std::string_view catalog_offset_key = "ramjetCatalogOffset";

// Each of these gives `visit` every key and its member, for reading and writing alike.

void visit_version(auto& version, auto visit) {
  visit("counter", version.counter);
  visit("stateVersion", version.state_version);
  visit("timestamp", version.timestamp_ms);
}

void visit_topic(auto& topic, auto visit) {
  visit("attributes", topic.attributes);
  visit("order", topic.order);
  visit("perm", topic.permission);
  visit("readQueueNums", topic.read_queues);
  visit("topicFilterType", topic.filter_type);
  visit("topicName", topic.name);
  visit("topicSysFlag", topic.sys_flag);
  visit("writeQueueNums", topic.write_queues);
}

void visit_group(auto& group, auto visit) {
  visit("attributes", group.attributes);
  visit("brokerId", group.broker_id);
  visit("consumeBroadcastEnable", group.consume_broadcast_enable);
  visit("consumeEnable", group.consume_enable);
  visit("consumeFromMinEnable", group.consume_from_min_enable);
  visit("consumeMessageOrderly", group.consume_message_orderly);
  visit("consumeTimeoutMinute", group.consume_timeout_minutes);
  visit("groupName", group.name);
  visit("groupSysFlag", group.sys_flag);
  visit("notifyConsumerIdsChangedEnable", group.notify_consumer_ids_changed);
  visit("retryMaxTimes", group.retry_max_times);
  visit("retryQueueNums", group.retry_queues);
  visit("whichBrokerWhenConsumeSlowly", group.broker_id_when_slow);
}

/// An object with each entry under its name. RocketMQ looks entries up by that key, so it wins over
/// the name inside.
template <typename Entries>
struct ByName {
  Entries& entries;
};

template <typename Entries>
ByName<Entries> by_name(Entries& entries) {
  return {entries};
}

void visit_topic_table(auto& table, auto visit) {
  visit("dataVersion", table.version);
  visit(catalog_offset_key, table.catalog_offset);
  visit("topicConfigTable", by_name(table.topics));
}

void visit_group_table(auto& table, auto visit) {
  visit("dataVersion", table.version);
  visit("forbiddenTable", table.forbidden);
  visit(catalog_offset_key, table.catalog_offset);
  visit("subscriptionGroupTable", by_name(table.groups));
}

void read_member(const JsonValue& json, auto& member) { json.read(member); }

template <typename Entries>
void read_member(const JsonValue& json, ByName<Entries>& table) {
  for (const JsonValue& member : json.required().members()) {
    auto& entry = table.entries.emplace_back();
    member.read(entry);
    entry.name = member.key();
  }
}

template <typename Entries>
void write_value(JsonWriter& json, const ByName<Entries>& table) {
  json.object([&] {
    for (const auto& entry : table.entries) json.member(entry.name, entry);
  });
}

// For a struct with other_members. `visit_all` calls one of the functions above on it.

void read_whole(const JsonValue& json, OtherMembers& others, auto visit_all) {
  visit_all([&](std::string_view key, auto&& member) { read_member(json[key], member); });
  for (const JsonValue& member : json.members()) {
    bool modelled = false;
    visit_all([&](std::string_view key, const auto&) { modelled |= key == member.key(); });
    if (!modelled) others[std::string(member.key())] = member.text();
  }
}

void write_whole(JsonWriter& json, const OtherMembers& others, auto visit_all) {
  json.object([&] {
    visit_all(writing_to(json));
    for (const auto& [key, text] : others) json.key(key).raw(text);
  });
}

}  // namespace

static void read_value(const JsonValue& json, DataVersion& version) {
  visit_version(version, reading_from(json));
}

static void write_value(JsonWriter& json, const DataVersion& version) {
  json.object([&] { visit_version(version, writing_to(json)); });
}

Result<DataVersion> parse_data_version(std::string_view text) {
  return parse_json<DataVersion>("data version", text);
}

std::string to_json(const DataVersion& version) { return write_json(version); }

static void read_value(const JsonValue& json, TopicConfig& topic) {
  read_whole(json, topic.other_members, [&](auto visit) { visit_topic(topic, visit); });
}

static void write_value(JsonWriter& json, const TopicConfig& topic) {
  write_whole(json, topic.other_members, [&](auto visit) { visit_topic(topic, visit); });
}

Result<TopicConfig> parse_topic_config(std::string_view text) {
  return parse_json<TopicConfig>("topic", text);
}

std::string to_json(const TopicConfig& topic) { return write_json(topic); }

static void read_value(const JsonValue& json, GroupConfig& group) {
  read_whole(json, group.other_members, [&](auto visit) { visit_group(group, visit); });
}

static void write_value(JsonWriter& json, const GroupConfig& group) {
  write_whole(json, group.other_members, [&](auto visit) { visit_group(group, visit); });
}

Result<GroupConfig> parse_group_config(std::string_view text) {
  return parse_json<GroupConfig>("group", text);
}

std::string to_json(const GroupConfig& group) { return write_json(group); }

template <typename Config>
static Result<std::vector<Config>> parse_configs(std::string_view member, std::string_view text) {
  std::vector<Config> configs;
  return read_json("list", text, max_json_values,
                   [&](const JsonValue& json) { json[member].required().read(configs); })
      .map([&] { return std::move(configs); });
}

Result<std::vector<TopicConfig>> parse_topic_configs(std::string_view text) {
  return parse_configs<TopicConfig>("topicConfigList", text);
}

Result<std::vector<GroupConfig>> parse_group_configs(std::string_view text) {
  return parse_configs<GroupConfig>("groupConfigList", text);
}

void read_value(const JsonValue& json, TopicTable& table) {
  read_whole(json, table.other_members, [&](auto visit) { visit_topic_table(table, visit); });
}

void write_value(JsonWriter& json, const TopicTable& table) {
  write_whole(json, table.other_members, [&](auto visit) { visit_topic_table(table, visit); });
}

Result<TopicTable> parse_topic_table(std::string_view text) {
  return parse_json<TopicTable>("topic table", text, any_number_of_values);
}

std::string to_json(const TopicTable& table) { return write_json(table); }

static void read_value(const JsonValue& json, GroupTable& table) {
  read_whole(json, table.other_members, [&](auto visit) { visit_group_table(table, visit); });
}

static void write_value(JsonWriter& json, const GroupTable& table) {
  write_whole(json, table.other_members, [&](auto visit) { visit_group_table(table, visit); });
}

Result<GroupTable> parse_group_table(std::string_view text) {
  return parse_json<GroupTable>("group table", text, any_number_of_values);
}

std::string to_json(const GroupTable& table) { return write_json(table); }

static void read_value(const JsonValue& json, ConsumerOffsetTable& table) {
  json["dataVersion"].read(table.version);
  for (const JsonValue& member : json["offsetTable"].required().members()) {
    const std::size_t split = member.key().find('@');
    if (split == std::string_view::npos) return member.reject("is not of the form topic@group");
    ConsumerOffsets& entry = table.entries.emplace_back();
    entry.topic = member.key().substr(0, split);
    entry.group = member.key().substr(split + 1);
    member.read(entry.by_queue);
  }
}

static void write_value(JsonWriter& json, const ConsumerOffsetTable& table) {
  json.object([&] {
    json.member("dataVersion", table.version);
    json.key("offsetTable").object([&] {
      for (const ConsumerOffsets& entry : table.entries) {
        json.member(entry.topic + '@' + entry.group, entry.by_queue);
      }
    });
  });
}

Result<ConsumerOffsetTable> parse_consumer_offset_table(std::string_view text) {
  return parse_json<ConsumerOffsetTable>("consumer offset table", text, any_number_of_values);
}

std::string to_json(const ConsumerOffsetTable& table) { return write_json(table); }

}  // namespace ramjet::protocol
