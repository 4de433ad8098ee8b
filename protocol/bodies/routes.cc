#include "protocol/bodies/routes.h"

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"

namespace ramjet::protocol {

static void read_value(const JsonValue& json, BrokerData& broker) {
  json["brokerAddrs"].read(broker.addresses);
  json["brokerName"].required().read(broker.name);
  json["cluster"].read(broker.cluster);
  json["enableActingMaster"].read(broker.enable_acting_master);
  json["zoneName"].read(broker.zone);
}

static void write_value(JsonWriter& json, const BrokerData& broker) {
  json.object([&] {
    json.member("brokerAddrs", broker.addresses);
    json.member("brokerName", broker.name);
    json.member("cluster", broker.cluster);
    json.member("enableActingMaster", broker.enable_acting_master);
    json.member("zoneName", broker.zone);
  });
}

static void read_value(const JsonValue& json, QueueData& queues) {
  json["brokerName"].required().read(queues.broker_name);
  json["perm"].read(queues.permission);
  json["readQueueNums"].read(queues.read_queues);
  json["topicSysFlag"].read(queues.sys_flag);
  json["writeQueueNums"].read(queues.write_queues);
}

static void write_value(JsonWriter& json, const QueueData& queues) {
  json.object([&] {
    json.member("brokerName", queues.broker_name);
    json.member("perm", queues.permission);
    json.member("readQueueNums", queues.read_queues);
    json.member("topicSysFlag", queues.sys_flag);
    json.member("writeQueueNums", queues.write_queues);
  });
}

static void read_value(const JsonValue& json, Route& route) {
  json["brokerDatas"].read(route.brokers);
  json["orderTopicConf"].read(route.order_topic_conf);
  json["queueDatas"].read(route.queues);
}

static void write_value(JsonWriter& json, const Route& route) {
  json.object([&] {
    json.member("brokerDatas", route.brokers);
    json.key("filterServerTable").raw("{}");
    json.member("orderTopicConf", route.order_topic_conf);
    json.member("queueDatas", route.queues);
  });
}

Result<Route> parse_route(std::string_view text) { return parse_json<Route>("route", text); }

std::string to_json(const Route& route, bool standard_json) {
  return write_json(route, standard_json ? IntegerKeys::quoted : IntegerKeys::bare);
}

static void read_value(const JsonValue& json, ClusterInfo& info) {
  json["brokerAddrTable"].read(info.brokers);
  json["clusterAddrTable"].read(info.clusters);
}

static void write_value(JsonWriter& json, const ClusterInfo& info) {
  json.object([&] {
    json.member("brokerAddrTable", info.brokers);
    json.member("clusterAddrTable", info.clusters);
  });
}

Result<ClusterInfo> parse_cluster_info(std::string_view text) {
  return parse_json<ClusterInfo>("cluster information", text);
}

std::string to_json(const ClusterInfo& info) { return write_json(info); }

static void read_value(const JsonValue& json, MemberGroup& group) {
  const JsonValue inner = json["brokerMemberGroup"];
  inner["brokerAddrs"].read(group.addresses);
  inner["brokerName"].read(group.broker_name);
  inner["cluster"].read(group.cluster);
}

static void write_value(JsonWriter& json, const MemberGroup& group) {
  json.object([&] {
    json.key("brokerMemberGroup").object([&] {
      json.member("brokerAddrs", group.addresses);
      json.member("brokerName", group.broker_name);
      json.member("cluster", group.cluster);
    });
  });
}

Result<MemberGroup> parse_member_group(std::string_view text) {
  return parse_json<MemberGroup>("member group", text);
}

std::string to_json(const MemberGroup& group) { return write_json(group); }

static void read_value(const JsonValue& json, TopicList& list) {
  json["brokerAddr"].read(list.broker_address);
  json["topicList"].read(list.topics);
}

static void write_value(JsonWriter& json, const TopicList& list) {
  json.object([&] {
    json.member("brokerAddr", list.broker_address);
    json.member("topicList", list.topics);
  });
}

Result<TopicList> parse_topic_list(std::string_view text) {
  return parse_json<TopicList>("topic list", text);
}

std::string to_json(const TopicList& list) { return write_json(list); }

static void read_value(const JsonValue& json, KeyValues& values) {
  json["table"].read(values.table);
}

static void write_value(JsonWriter& json, const KeyValues& values) {
  json.object([&] { json.member("table", values.table); });
}

Result<KeyValues> parse_key_values(std::string_view text) {
  return parse_json<KeyValues>("key-value table", text);
}

std::string to_json(const KeyValues& values) { return write_json(values); }

}  // namespace ramjet::protocol
