#include "tests/broker/peer.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "protocol/batch.h"
#include "protocol/messages/nameserver.h"
#include "protocol/names.h"
#include "protocol/properties.h"
#include "tests/support/eventually.h"

namespace ramjet::test {

using namespace protocol;

namespace {

template <typename Config>
Strings names_of(const std::vector<Config>& configs) {
  Strings names;
  for (const Config& config : configs) names.push_back(config.name);
  return names;
}

}  // namespace

Receipt::Receipt(const Reply& reply) {
  BlockingClient::require_success(reply);
  const auto response = BlockingClient::decoded<SendResponse>(reply);
  message_id = response.message_id;
  unique_key = response.transaction_id;
  queue_id = response.queue_id;
  queue_offset = response.queue_offset;
  if (message_id.size() >= offset_message_id_bytes) {
    log_offset = std::stoll(message_id.substr(16, 16), nullptr, 16);
  }
  recall_handle = response.recall_handle.value_or("");
}

std::vector<RecordView> records_in(const Reply& reply) {
  std::vector<RecordView> records;
  for (std::string_view rest = reply.frame().body; !rest.empty();) {
    const auto record = parse_record(rest);
    if (!record) FAIL(record.error().message);
    if (!record->crc_matches()) FAIL("damaged body at offset ", record->queue_offset);
    records.push_back(*record);
    rest.remove_prefix(record->bytes.size());
  }
  return records;
}

Pulled::Pulled(Reply answer) : reply(std::move(answer)) {
  INFO(reply.frame().header.code, " ", std::string(reply.frame().header.remark));
  fields = BlockingClient::decoded<PullResponse>(reply);
  records = records_in(reply);
}

Strings Pulled::bodies() const {
  Strings bodies;
  for (const RecordView& record : records) bodies.emplace_back(record.body);
  return bodies;
}

std::string Pulled::outcome() const {
  const Header& header = reply.frame().header;
  return fmt::format("{} {}, next {}", header.code, header.remark, fields.next_begin_offset);
}

void Peer::create_topic(std::int32_t queues, std::int32_t permission) {
  call(CreateTopicRequest{
      .topic = topic, .read_queues = queues, .write_queues = queues, .permission = permission});
}

void Peer::create_group(GroupConfig config) {
  config.name = group;
  call(CreateGroupRequest{to_json(config)});
}

TopicConfig Peer::topic_config(const std::string& name) {
  return parse_topic_config(call(GetTopicRequest{name}).body).value();
}

GroupConfig Peer::group_config() {
  return parse_group_config(call(GetGroupRequest{group}).body).value();
}

Strings Peer::all_topics() {
  return names_of(parse_topic_table(call(GetAllTopicsRequest{}).body).value().topics);
}

Strings Peer::all_groups() {
  return names_of(parse_group_table(call(GetAllGroupsRequest{}).body).value().groups);
}

SendRequest Peer::message(std::string_view body, std::int32_t queue_id,
                          std::string_view properties) const {
  return {.producer_group = "producers",
          .topic = topic,
          .default_topic = auto_create_topic,
          .queue_id = queue_id,
          .properties = properties,
          .body = body};
}

Receipt Peer::send_batch(const Strings& bodies, std::int32_t queue_id,
                         std::string_view properties) {
  return send(as_batch(message(batch_of(bodies, properties), queue_id)));
}

PullRequest Peer::from(std::int64_t offset, std::int32_t queue_id, std::string expression) const {
  return {.group = group,
          .topic = topic,
          .queue_id = queue_id,
          .queue_offset = offset,
          .max_messages = 32,
          .sys_flag = pull_flag::has_subscription,
          .subscription = std::move(expression)};
}

Pulled Peer::await(std::int64_t offset, std::int32_t queue_id) {
  INFO("waiting for offset ", offset, " of queue ", queue_id, " of ", topic);
  REQUIRE(eventually([&] { return max_offset(queue_id) > offset; }));
  return pull(from(offset, queue_id));
}

std::int32_t Peer::park(const PullRequest& request) {
  const std::int32_t opaque = start(suspendable(request));
  // This follows the pull to the queue's core and back.
  max_offset(request.queue_id);
  REQUIRE(replies_held() == 0);
  return opaque;
}

std::int64_t Peer::max_offset(std::int32_t queue_id) {
  return call(GetMaxOffsetRequest{topic, queue_id}).offset;
}

void Peer::commit(std::int64_t offset, std::int32_t queue_id) {
  call(UpdateConsumerOffsetRequest{group, topic, queue_id, offset});
}

std::int64_t Peer::committed(std::int32_t queue_id) {
  const Reply reply = exchange(QueryConsumerOffsetRequest{group, topic, queue_id, false});
  if (reply.code() == Code::query_not_found) return -1;
  require_success(reply);
  return decoded<OffsetResponse>(reply).offset;
}

void Peer::join(std::string client_id, Subscription subscription, MessageModel model) {
  if (subscription.topic.empty()) subscription.topic = topic;
  const ConsumerData consumer{
      .group = group, .message_model = model, .subscriptions = {std::move(subscription)}};
  const Reply reply = exchange(HeartbeatRequest{
      to_json(Heartbeat{.client_id = std::move(client_id), .consumers = {consumer}})});
  require_success(reply);
  CHECK(reply.frame().header.fields.empty());
}

Strings Peer::members() {
  const Reply reply = exchange(GetConsumerListRequest{group});
  if (reply.code() == Code::system_error) return {};
  require_success(reply);
  Strings ids = parse_consumer_list(reply.frame().body).value().client_ids;
  CHECK_FALSE(ids.empty());
  std::ranges::sort(ids);
  return ids;
}

bool Peer::is_refusal(const Reply& reply, Code code, std::string_view cause) {
  const Header& header = reply.frame().header;
  if (reply.code() == code && contains(header.remark, cause)) return true;
  MESSAGE("the answer was ", header.code, ": ", std::string(header.remark));
  return false;
}

Session::Session() : Peer(shared_node().broker_port) {
  static int sessions = 0;
  topic = fmt::format("topic-{}", ++sessions);
  group = fmt::format("group-{}", sessions);
  create_topic();
  create_group();
}

Peer Session::another(std::uint16_t port) const {
  Peer peer(port);
  peer.topic = topic;
  peer.group = group;
  return peer;
}

std::string properties_of(const Strings& names_and_values) {
  std::string properties;
  for (std::size_t i = 0; i < names_and_values.size(); i += 2) {
    append_property(properties, names_and_values[i], names_and_values[i + 1]);
  }
  return properties;
}

std::string batch_of(const Strings& bodies, std::string_view properties) {
  Buffer batch;
  for (const std::string& body : bodies) {
    append_batch_entry(batch, {.body = body, .properties = properties});
  }
  return std::string(batch.view());
}

SendRequest as_batch(SendRequest request) {
  request.batch = true;
  return request;
}

PullRequest suspendable(PullRequest request, std::int64_t timeout_ms) {
  request.sys_flag |= pull_flag::may_suspend;
  request.suspend_timeout_ms = timeout_ms;
  return request;
}

PullRequest committing(PullRequest request, std::int64_t offset) {
  request.sys_flag |= pull_flag::commit_offset;
  request.commit_offset = offset;
  return request;
}

Route route_of(const Node& name_server, const std::string& topic) {
  const Reply reply =
      BlockingClient(name_server.name_server_port).exchange(GetRouteRequest{.topic = topic});
  if (reply.code() == Code::topic_not_exist) return {};
  BlockingClient::require_success(reply);
  return parse_route(reply.frame().body).value();
}

bool is_routed(const Node& name_server, const std::string& topic) {
  return !route_of(name_server, topic).brokers.empty();
}

}  // namespace ramjet::test
