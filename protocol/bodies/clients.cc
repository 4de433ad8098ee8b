#include "protocol/bodies/clients.h"

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/tags.h"

namespace ramjet::protocol {
namespace {

constexpr std::string_view consume_type_names[] = {"CONSUME_ACTIVELY", "CONSUME_PASSIVELY",
                                                   "CONSUME_POP"};
constexpr std::string_view message_model_names[] = {"BROADCASTING", "CLUSTERING", "LITE_SELECTIVE"};
constexpr std::string_view consume_from_names[] = {
    "CONSUME_FROM_LAST_OFFSET",  "CONSUME_FROM_LAST_OFFSET_AND_FROM_MIN_WHEN_BOOT_FIRST",
    "CONSUME_FROM_MIN_OFFSET",   "CONSUME_FROM_MAX_OFFSET",
    "CONSUME_FROM_FIRST_OFFSET", "CONSUME_FROM_TIMESTAMP"};

/// The Go client does not escape the tags in "tagsSet", so a quote in a tag breaks its JSON.
/// Nothing needs that member. No properly escaped string can hold either marker.
std::string without_go_tag_sets(std::string_view text) {
  constexpr std::string_view opening = R"("tagsSet":[)";
  constexpr std::string_view closing = R"(],"codeSet":)";
  std::string kept;
  while (true) {
    const std::size_t start = text.find(opening);
    const std::size_t stop = text.find(closing, start);
    if (stop == std::string_view::npos) return kept.append(text);
    kept.append(text.substr(0, start + opening.size()));
    text.remove_prefix(stop);
  }
}

/// A broker keeps a copy for each group that the client joins and each queue that it locks.
void read_client_id(const JsonValue& json, std::string& id) {
  json.required().read(id);
  if (id.size() > 1024) json.reject("is longer than 1024 bytes");
}

}  // namespace

std::string_view name_of(ConsumeType type) {
  return consume_type_names[static_cast<std::size_t>(type)];
}
std::string_view name_of(MessageModel model) {
  return message_model_names[static_cast<std::size_t>(model)];
}
std::string_view name_of(ConsumeFrom from) {
  return consume_from_names[static_cast<std::size_t>(from)];
}

void read_value(const JsonValue& json, Subscription& subscription) {
  json["topic"].required().read(subscription.topic);
  json["subString"].read(subscription.expression);
  json["expressionType"].read(subscription.expression_type);
  if (subscription.expression_type.empty()) subscription.expression_type = "TAG";
  json["subVersion"].read(subscription.version);
  json["classFilterMode"].read(subscription.class_filter);
}

void write_value(JsonWriter& json, const Subscription& subscription) {
  std::vector<std::string_view> tags;
  std::vector<std::int32_t> codes;
  if (subscription.expression_type == "TAG") {
    for (const std::string_view tag : split_tags(subscription.expression)) {
      tags.push_back(tag);
      codes.push_back(java_hash(tag));
    }
  }
  json.object([&] {
    json.member("classFilterMode", subscription.class_filter);
    json.member("codeSet", codes);
    json.member("expressionType", subscription.expression_type);
    json.member("subString", subscription.expression);
    json.member("subVersion", subscription.version);
    json.member("tagsSet", tags);
    json.member("topic", subscription.topic);
  });
}

static void read_value(const JsonValue& json, ConsumerData& consumer) {
  json["groupName"].required().read(consumer.group);
  json["consumeType"].read_enum(consumer.consume_type, consume_type_names);
  json["messageModel"].read_enum(consumer.message_model, message_model_names);
  json["consumeFromWhere"].read_enum(consumer.consume_from, consume_from_names);
  json["unitMode"].read(consumer.unit_mode);
  json["subscriptionDataSet"].read(consumer.subscriptions);
}

static void write_value(JsonWriter& json, const ConsumerData& consumer) {
  json.object([&] {
    json.member("consumeFromWhere", name_of(consumer.consume_from));
    json.member("consumeType", name_of(consumer.consume_type));
    json.member("groupName", consumer.group);
    json.member("messageModel", name_of(consumer.message_model));
    json.member("subscriptionDataSet", consumer.subscriptions);
    json.member("unitMode", consumer.unit_mode);
  });
}

static void read_value(const JsonValue& json, Heartbeat& heartbeat) {
  read_client_id(json["clientID"], heartbeat.client_id);
  for (const JsonValue& producer : json["producerDataSet"].items()) {
    producer["groupName"].read(heartbeat.producer_groups.emplace_back());
  }
  json["consumerDataSet"].read(heartbeat.consumers);
  json["heartbeatFingerprint"].read(heartbeat.fingerprint);
  json["withoutSub"].read(heartbeat.without_subscriptions);
}

static void write_value(JsonWriter& json, const Heartbeat& heartbeat) {
  std::vector<std::map<std::string_view, std::string_view>> producers;
  for (const std::string& group : heartbeat.producer_groups) {
    producers.push_back({{"groupName", group}});
  }
  json.object([&] {
    json.member("clientID", heartbeat.client_id);
    json.member("consumerDataSet", heartbeat.consumers);
    json.member("heartbeatFingerprint", heartbeat.fingerprint);
    json.member("producerDataSet", producers);
    json.member("withoutSub", heartbeat.without_subscriptions);
  });
}

Result<Heartbeat> parse_heartbeat(std::string_view text) {
  if (auto heartbeat = parse_json<Heartbeat>("heartbeat", text)) return heartbeat;
  return parse_json<Heartbeat>("heartbeat", without_go_tag_sets(text));
}

std::string to_json(const Heartbeat& heartbeat) { return write_json(heartbeat); }

static void read_value(const JsonValue& json, ClientConfig& config) {
  json["clientId"].read(config.client_id);
  json["group"].read(config.group);
  json["subscriptionData"].required().read(config.subscription);
}

static void write_value(JsonWriter& json, const ClientConfig& config) {
  json.object([&] {
    json.member("clientId", config.client_id);
    json.member("group", config.group);
    json.member("subscriptionData", config.subscription);
  });
}

Result<ClientConfig> parse_client_config(std::string_view text) {
  return parse_json<ClientConfig>("client configuration", text);
}

std::string to_json(const ClientConfig& config) { return write_json(config); }

static void read_value(const JsonValue& json, ConsumerList& list) {
  json["consumerIdList"].read(list.client_ids);
}

static void write_value(JsonWriter& json, const ConsumerList& list) {
  json.object([&] { json.member("consumerIdList", list.client_ids); });
}

Result<ConsumerList> parse_consumer_list(std::string_view text) {
  return parse_json<ConsumerList>("consumer list", text);
}

std::string to_json(const ConsumerList& list) { return write_json(list); }

void read_value(const JsonValue& json, MessageQueue& queue) {
  json["topic"].required().read(queue.topic);
  json["brokerName"].read(queue.broker_name);
  json["queueId"].read(queue.queue_id);
}

void write_value(JsonWriter& json, const MessageQueue& queue) {
  json.object([&] {
    json.member("brokerName", queue.broker_name);
    json.member("queueId", queue.queue_id);
    json.member("topic", queue.topic);
  });
}

void read_by_queue(const JsonValue& table,
                   absl::FunctionRef<void(const MessageQueue&, const JsonValue&)> read) {
  for (const JsonValue& member : table.members()) {
    const auto queue = parse_json<MessageQueue>("queue", member.key());
    if (!queue) return member.reject("is not a queue");
    read(*queue, member);
  }
}

static void read_value(const JsonValue& json, QueueLocks& locks) {
  json["consumerGroup"].required().read(locks.group);
  read_client_id(json["clientId"], locks.client_id);
  json["mqSet"].read(locks.queues);
}

static void write_value(JsonWriter& json, const QueueLocks& locks) {
  json.object([&] {
    json.member("clientId", locks.client_id);
    json.member("consumerGroup", locks.group);
    json.member("mqSet", locks.queues);
  });
}

Result<QueueLocks> parse_queue_locks(std::string_view text) {
  return parse_json<QueueLocks>("list of queue locks", text);
}

std::string to_json(const QueueLocks& locks) { return write_json(locks); }

static void read_value(const JsonValue& json, LockedQueues& locked) {
  json["lockOKMQSet"].read(locked.queues);
}

static void write_value(JsonWriter& json, const LockedQueues& locked) {
  json.object([&] { json.member("lockOKMQSet", locked.queues); });
}

Result<LockedQueues> parse_locked_queues(std::string_view text) {
  return parse_json<LockedQueues>("list of locked queues", text);
}

std::string to_json(const LockedQueues& locked) { return write_json(locked); }

}  // namespace ramjet::protocol
