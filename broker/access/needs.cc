#include "broker/access/needs.h"

#include <absl/strings/str_split.h>

#include "protocol/bodies/catalog.h"
#include "protocol/bodies/clients.h"
#include "protocol/bodies/pop.h"
#include "protocol/names.h"
#include "protocol/properties.h"

namespace ramjet::access {
namespace {

using namespace protocol;
using namespace protocol::action;

/// It is read on the core, for a user that may turn out to have no right at all.
constexpr std::size_t max_declaring_body_bytes = 1_MiB;

/// A missing field reads as the empty name, which only a right on every name covers.
class Declarer {
 public:
  Declarer(const Frame& request, std::string_view cluster, const Resources& resources)
      : request_(request), cluster_(cluster), resources_(resources) {}

  Result<Declaration> run() {
    declare(request_.header.request_code());
    return outcome_;
  }

 private:
  // clang-format off
  void declare(RequestCode code) {
    switch (code) {
      using enum RequestCode;

      case send_message: case send_reply_message:
        return to_send(field("topic"), "properties");
      case send_message_v2: case send_batch_message: case send_reply_message_v2:
        return to_send(field("b"), "i");  // The short header's names for the same two.
      case recall_message: return on_topic(pub, field("topic"));
      case end_transaction: return on_records(pub);

      case pull_message: case lite_pull_message:
        return on_both(sub, field("consumerGroup"), field("topic"));
      case pop_message: case peek_message: case notification: case ack_message:
      case change_message_invisible_time:
        return to_pop(field("consumerGroup"), field("topic"));
      case consumer_send_msg_back: return on_records_for(field("group"));
      case consume_message_directly: return on_records_for(field("consumerGroup"));
      case query_consumer_offset: return on_both(sub | get, field("consumerGroup"), field("topic"));
      case update_consumer_offset:
        return on_both(sub | update, field("consumerGroup"), field("topic"));
      case get_consumer_list_by_group: return on_group(sub | get, field("consumerGroup"));
      case query_message: case search_offset_by_timestamp: case get_max_offset: case get_min_offset:
      case get_earliest_msg_store_time:
        return on_topic(sub | get, field("topic"));
      case unregister_client: return on_group_if_named(sub, field("consumerGroup"));

      case heart_beat: return in_body(parse_heartbeat);
      case lock_batch_mq: case unlock_batch_mq: return in_body(parse_queue_locks);
      case check_client_config: return in_body(parse_client_config);
      case batch_ack_message: return in_body(parse_batch_ack);
      case query_assignment: return in_body(parse_assignment_query);
      case set_message_request_mode: return in_body(parse_request_mode);

      case view_message_by_id: return on_records(get);
      case get_topic_stats_info: case query_topic_consume_by_who: case get_topic_config:
        return on_topic(get, field("topic"));
      case get_consumer_connection_list: case get_consumer_running_info:
        return on_group(get, field("consumerGroup"));
      case query_topics_by_consumer: case get_subscription_group_config:
        return on_group(get, field("group"));
      case invoke_broker_to_get_consumer_status: case query_consume_time_span:
      case query_subscription_by_consumer:
        return on_both(get, field("group"), field("topic"));
      case polling_info: return on_both(get, field("consumerGroup"), field("topic"));
      case query_correction_offset: return on_both(get, field("compareGroup"), field("topic"));
      case query_consume_queue:
        on_group_if_named(get, field("consumerGroup"));
        return on_topic(get, field("topic"));
      case get_consume_stats:
        on_group(get, field("consumerGroup"));
        on_listed_topics(get, field("topic"));
        return on_listed_topics(get, field("topicList"));
      case get_group_reports:
        return field("group").empty() ? on_cluster(get) : on_group(get, field("group"));

      case update_and_create_topic: return on_topic(create, field("topic"));
      case update_and_create_topic_list: return in_body(parse_topic_configs);
      case update_and_create_subscription_group: return in_body(parse_group_config);
      case update_and_create_subscription_group_list: return in_body(parse_group_configs);
      case delete_topic_in_broker: return on_topic(action::remove, field("topic"));
      case delete_subscription_group: return on_group(action::remove, field("groupName"));
      case invoke_broker_to_reset_offset: case update_and_get_group_forbidden:
        return on_both(update, field("group"), field("topic"));
      case clone_group_offset:
        on_group(get, field("srcGroup"));
        on_group(update, field("destGroup"));
        return on_topic(update, field("topic"));
      case resume_check_half_message: return on_records(update);

      case get_all_topic_config: case get_all_subscription_group_config:
      case get_all_consumer_offset: case get_all_delay_offset: case get_all_message_request_mode:
      case get_all_producer_info: case get_producer_connection_list: case get_timer_checkpoint:
      case get_timer_metrics: case get_system_topic_list_from_broker: case get_broker_config:
      case get_broker_runtime_info: case get_broker_consume_stats: case view_broker_stats_data:
      case get_broker_ha_status: case get_replication_status: case get_spent_queues:
      case auth_get_user: case auth_list_user: case auth_get_acl: case auth_list_acl:
        return on_cluster(get);
      case update_broker_config: case clean_expired_consume_queue: case clean_unused_topic:
      case delete_expired_commit_log: case promote: case auth_create_user: case auth_update_user:
      case auth_delete_user: case auth_create_acl: case auth_update_acl: case auth_delete_acl:
        return on_cluster(update);

      default: outcome_->is_for_super_users = true;
    }
  }
  // clang-format on

  void declare(const Heartbeat& heartbeat) {
    for (const ConsumerData& consumer : heartbeat.consumers) {
      on_group(sub, consumer.group);
      for (const Subscription& one : consumer.subscriptions) on_topic(sub, one.topic);
    }
    // Anyone may join a producer group, whose members are sent the halves that are to be checked.
    if (!heartbeat.producer_groups.empty()) on_records(pub);
  }
  void declare(const QueueLocks& locks) {
    on_group(sub, locks.group);
    for (const MessageQueue& queue : locks.queues) on_topic(sub, queue.topic);
  }
  void declare(const ClientConfig& config) {
    on_both(sub, config.group, config.subscription.topic);
  }
  void declare(const BatchAck& batch) {
    for (const BatchAck::Part& part : batch.parts) to_pop(part.group, part.topic);
  }
  void declare(const AssignmentQuery& query) { on_both(sub, query.group, query.topic); }
  void declare(const RequestMode& mode) { on_both(update, mode.group, mode.topic); }
  void declare(const TopicConfig& topic) { on_topic(create, topic.name); }
  void declare(const GroupConfig& group) { on_group(create, group.name); }
  template <typename Config>
  void declare(const std::vector<Config>& all) {
    for (const Config& one : all) declare(one);
  }

  template <typename Body>
  void in_body(Result<Body> (*parse)(std::string_view)) {
    if (request_.body.size() > max_declaring_body_bytes) {
      outcome_ = fail(ResponseCode::invalid_parameter,
                      "only a super user may send this request with a body of over {} MiB",
                      max_declaring_body_bytes / 1_MiB);
    } else if (const Result<Body> body = parse(request_.body)) {
      declare(*body);
    } else {
      outcome_ = pass_on(body);
    }
  }

  /// A consumer sends its own retries, and the one that it gives up on becomes a dead letter of the
  /// group that its properties name.
  void to_send(std::string_view topic, std::string_view properties_key) {
    if (!topic.starts_with(retry_topic_prefix)) return on_topic(pub, topic);
    const std::string_view origin = Properties(field(properties_key)).find(property::origin_group);
    const bool is_popped = !origin.empty() && topic.starts_with(pop_retry_topic(origin, ""));
    if (is_popped) on_group(sub, origin);
    on_topic(sub, topic);
  }

  std::string_view field(std::string_view key) const { return request_.header.find(key); }

  void to_pop(std::string_view group, std::string_view topic) {
    on_both(sub, group, topic);
    resources_.on_retries_of_pops(group, topic);
  }

  void on_cluster(Actions actions) { resources_.on_cluster(actions, cluster_); }
  void on_group(Actions actions, std::string_view name) { resources_.on_group(actions, name); }
  void on_topic(Actions actions, std::string_view name) { resources_.on_topic(actions, name); }
  void on_both(Actions actions, std::string_view group, std::string_view topic) {
    on_group(actions, group);
    on_topic(actions, topic);
  }
  void on_group_if_named(Actions actions, std::string_view name) {
    if (!name.empty()) on_group(actions, name);
  }
  void on_listed_topics(Actions actions, std::string_view list) {
    for (const auto name :
         absl::StrSplit(absl::string_view(list.data(), list.size()), ';', absl::SkipEmpty())) {
      on_topic(actions, {name.data(), name.size()});
    }
  }
  void on_records(Actions actions) { outcome_->on_records = actions; }
  void on_records_for(std::string_view group) {
    on_group(sub, group);
    on_records(sub);
  }

  const Frame& request_;
  const std::string_view cluster_;
  const Resources& resources_;
  Result<Declaration> outcome_;
};

}  // namespace

Result<Declaration> declare_needs(const Frame& request, std::string_view cluster,
                                  const Resources& resources) {
  return Declarer(request, cluster, resources).run();
}

}  // namespace ramjet::access
