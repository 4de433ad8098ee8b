#pragma once

#include <optional>
#include <string>

#include "protocol/codes.h"
#include "protocol/fields.h"
#include "protocol/messages/shapes.h"

// What administrators' tools ask of a broker.

namespace ramjet::protocol {

template <RequestCode its_code>
struct TopicRequest : BareRequest<its_code> {
  std::string topic;

  static constexpr auto fields() { return std::tuple{required("topic", &TopicRequest::topic)}; }
};

template <RequestCode its_code>
struct TopicAndGroupRequest : BareRequest<its_code> {
  std::string topic;
  std::string group;

  static constexpr auto fields() {
    using Self = TopicAndGroupRequest;
    return std::tuple{required("topic", &Self::topic), required("group", &Self::group)};
  }
};

// Topics and groups.

using CreateTopicsRequest = BodyRequest<RequestCode::update_and_create_topic_list>;
using CreateGroupsRequest = BodyRequest<RequestCode::update_and_create_subscription_group_list>;
using ListBrokerSystemTopicsRequest = BareRequest<RequestCode::get_system_topic_list_from_broker>;

/// With no `readable` it only asks.
struct ForbidReadingRequest : BareRequest<RequestCode::update_and_get_group_forbidden> {
  std::string group;
  std::string topic;
  std::optional<bool> readable;

  static constexpr auto fields() {
    using Self = ForbidReadingRequest;
    return std::tuple{required("group", &Self::group), required("topic", &Self::topic),
                      defaulted("readable", &Self::readable)};
  }
};

// Queues, and how far groups have got in them.

/// The answer is the TopicStats of bodies/reports.h.
using GetTopicStatsRequest = TopicRequest<RequestCode::get_topic_stats_info>;
using ListTopicGroupsRequest = TopicRequest<RequestCode::query_topic_consume_by_who>;
using GetTimeSpansRequest = TopicAndGroupRequest<RequestCode::query_consume_time_span>;

struct GetConsumeStatsRequest : BareRequest<RequestCode::get_consume_stats> {
  std::string group;
  /// With neither, all of the group's. The list has semicolons between its names.
  std::string topic;
  std::string topic_list;

  static constexpr auto fields() {
    using Self = GetConsumeStatsRequest;
    return std::tuple{required("consumerGroup", &Self::group), defaulted("topic", &Self::topic),
                      defaulted("topicList", &Self::topic_list)};
  }
};

struct GetAllConsumeStatsRequest : BareRequest<RequestCode::get_broker_consume_stats> {
  bool only_ordered = false;

  static constexpr auto fields() {
    return std::tuple{defaulted("isOrder", &GetAllConsumeStatsRequest::only_ordered)};
  }
};

struct ListGroupTopicsRequest : BareRequest<RequestCode::query_topics_by_consumer> {
  std::string group;

  static constexpr auto fields() {
    return std::tuple{required("group", &ListGroupTopicsRequest::group)};
  }
};

/// Asks for the slowest group's offsets, where that is not ahead of `compared_group`.
struct GetCorrectionRequest : BareRequest<RequestCode::query_correction_offset> {
  std::string topic;
  std::string compared_group;
  /// With commas between.
  std::string ignored_groups;

  static constexpr auto fields() {
    using Self = GetCorrectionRequest;
    return std::tuple{required("topic", &Self::topic),
                      required("compareGroup", &Self::compared_group),
                      defaulted("filterGroups", &Self::ignored_groups)};
  }
};

struct CloneOffsetsRequest : BareRequest<RequestCode::clone_group_offset, Empty> {
  std::string source;
  std::string destination;
  /// Empty for all.
  std::string topic;

  static constexpr auto fields() {
    using Self = CloneOffsetsRequest;
    return std::tuple{required("srcGroup", &Self::source),
                      required("destGroup", &Self::destination), defaulted("topic", &Self::topic)};
  }
};

struct GetQueueEntriesRequest : BareRequest<RequestCode::query_consume_queue> {
  std::string topic;
  std::int32_t queue_id = 0;
  std::int64_t offset = 0;
  std::int32_t count = 0;
  std::string group;

  static constexpr auto fields() {
    using Self = GetQueueEntriesRequest;
    return std::tuple{required("topic", &Self::topic), required("queueId", &Self::queue_id),
                      required("index", &Self::offset), required("count", &Self::count),
                      defaulted("consumerGroup", &Self::group)};
  }
};

/// Ramjet's own. The answer is a list of the GroupReport of bodies/reports.h.
struct GetGroupReportsRequest : BareRequest<RequestCode::get_group_reports> {
  /// Empty for all that follow `after` by name, a page at a time, until a page is empty.
  std::string group;
  std::string after;

  static constexpr auto fields() {
    using Self = GetGroupReportsRequest;
    return std::tuple{defaulted("group", &Self::group), defaulted("after", &Self::after)};
  }
};

// Clients.

using GetSubscriptionRequest = TopicAndGroupRequest<RequestCode::query_subscription_by_consumer>;
using ListAllProducersRequest = BareRequest<RequestCode::get_all_producer_info>;

struct ListConsumersRequest : BareRequest<RequestCode::get_consumer_connection_list> {
  std::string group;

  static constexpr auto fields() {
    return std::tuple{required("consumerGroup", &ListConsumersRequest::group)};
  }
};

struct ListProducersRequest : BareRequest<RequestCode::get_producer_connection_list> {
  std::string group;

  static constexpr auto fields() {
    return std::tuple{required("producerGroup", &ListProducersRequest::group)};
  }
};

/// The broker passes it on to the client.
struct GetRunningInfoRequest : BareRequest<RequestCode::get_consumer_running_info> {
  std::string group;
  std::string client_id;
  bool with_stacks = false;

  static constexpr auto fields() {
    using Self = GetRunningInfoRequest;
    return std::tuple{required("consumerGroup", &Self::group),
                      required("clientId", &Self::client_id),
                      defaulted("jstackEnable", &Self::with_stacks)};
  }
};

/// The broker passes it on to the client, with its own name and with the record as the body.
struct ConsumeDirectlyRequest : BareRequest<RequestCode::consume_message_directly> {
  std::string group;
  std::string client_id;
  std::string message_id;
  std::string topic;
  std::string broker_name;
  std::string body;

  static constexpr auto fields() {
    using Self = ConsumeDirectlyRequest;
    return std::tuple{required("consumerGroup", &Self::group),
                      required("clientId", &Self::client_id), required("msgId", &Self::message_id),
                      defaulted("topic", &Self::topic),
                      defaulted("brokerName", &Self::broker_name)};
  }
};

// The broker itself.

using GetHaStatusRequest = BareRequest<RequestCode::get_broker_ha_status>;
using CleanQueuesRequest = BareRequest<RequestCode::clean_expired_consume_queue, Empty>;
using CleanTopicsRequest = BareRequest<RequestCode::clean_unused_topic, Empty>;
using ExpireLogRequest = BareRequest<RequestCode::delete_expired_commit_log, Empty>;

struct GetRatesRequest : BareRequest<RequestCode::view_broker_stats_data> {
  /// Such as TOPIC_PUT_NUMS with a topic, or GROUP_GET_NUMS with "topic@group".
  std::string name;
  std::string key;

  static constexpr auto fields() {
    using Self = GetRatesRequest;
    return std::tuple{required("statsName", &Self::name), required("statsKey", &Self::key)};
  }
};

// Settings, as Java's properties.

using UpdateConfigRequest = BodyRequest<RequestCode::update_broker_config>;

struct ConfigResponse {
  /// A DataVersion, as JSON.
  std::string version;
  std::string body;

  static constexpr auto fields() {
    return std::tuple{defaulted("version", &ConfigResponse::version)};
  }
};

using GetConfigRequest = BareRequest<RequestCode::get_broker_config, ConfigResponse>;

using UpdateNameServerConfigRequest = BodyRequest<RequestCode::update_namesrv_config>;
using GetNameServerConfigRequest = BareRequest<RequestCode::get_namesrv_config, ConfigResponse>;

}  // namespace ramjet::protocol
