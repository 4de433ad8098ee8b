#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

// A broker's topics and groups. The bodies named here are in bodies/catalog.h.

/// Creates or updates.
struct CreateTopicRequest {
  static constexpr RequestCode code = RequestCode::update_and_create_topic;
  using Response = Empty;

  std::string topic;
  std::string default_topic = "TBW102";
  std::int32_t read_queues = 0;
  std::int32_t write_queues = 0;
  std::int32_t permission = 6;
  std::string filter_type = "SINGLE_TAG";
  std::int32_t sys_flag = 0;
  bool order = false;
  /// Changes, such as "+added=value,-removed".
  std::string attributes;

  static constexpr auto fields() {
    using Self = CreateTopicRequest;
    return std::tuple{required("topic", &Self::topic),
                      defaulted("defaultTopic", &Self::default_topic),
                      required("readQueueNums", &Self::read_queues),
                      required("writeQueueNums", &Self::write_queues),
                      required("perm", &Self::permission),
                      defaulted("topicFilterType", &Self::filter_type),
                      defaulted("topicSysFlag", &Self::sys_flag),
                      defaulted("order", &Self::order),
                      defaulted("attributes", &Self::attributes)};
  }
};

struct DeleteTopicRequest {
  static constexpr RequestCode code = RequestCode::delete_topic_in_broker;
  using Response = Empty;

  std::string topic;

  static constexpr auto fields() {
    using Self = DeleteTopicRequest;
    return std::tuple{required("topic", &Self::topic)};
  }
};

struct AllTopicsResponse {
  /// Without it, the table is taken to be complete.
  std::optional<std::int32_t> total;
  /// A TopicTable.
  std::string body;

  static constexpr auto fields() {
    using Self = AllTopicsResponse;
    return std::tuple{defaulted("totalTopicNum", &Self::total)};
  }
};

/// Asks for one page, in name order, or with no field for the whole table.
struct GetAllTopicsRequest {
  static constexpr RequestCode code = RequestCode::get_all_topic_config;
  using Response = AllTopicsResponse;

  std::optional<std::int32_t> first_index;
  std::optional<std::int32_t> max_count;
  /// The DataVersion of the pages before, as JSON.
  std::string data_version;
  /// Ramjet's own way to page, which no change disturbs: by name, until a page is empty. Each page
  /// has its place in the log.
  std::optional<bool> is_copy;
  std::string after;

  static constexpr auto fields() {
    using Self = GetAllTopicsRequest;
    return std::tuple{
        defaulted("topicSeq", &Self::first_index), defaulted("maxTopicNum", &Self::max_count),
        defaulted("dataVersion", &Self::data_version), defaulted("ramjetCopy", &Self::is_copy),
        defaulted("ramjetAfter", &Self::after)};
  }
};

/// The answer is a TopicConfig.
struct GetTopicRequest {
  static constexpr RequestCode code = RequestCode::get_topic_config;
  using Response = BodyResponse;

  std::string topic;

  static constexpr auto fields() {
    using Self = GetTopicRequest;
    return std::tuple{required("topic", &Self::topic)};
  }
};

/// Creates or updates.
struct CreateGroupRequest {
  static constexpr RequestCode code = RequestCode::update_and_create_subscription_group;
  using Response = Empty;

  /// A GroupConfig.
  std::string body;
};

struct DeleteGroupRequest {
  static constexpr RequestCode code = RequestCode::delete_subscription_group;
  using Response = Empty;

  std::string group;
  bool clean_offsets = false;
  /// The same, in 4.9's words.
  bool remove_offsets = false;

  static constexpr auto fields() {
    using Self = DeleteGroupRequest;
    return std::tuple{required("groupName", &Self::group),
                      defaulted("cleanOffset", &Self::clean_offsets),
                      defaulted("removeOffset", &Self::remove_offsets)};
  }
};

struct AllGroupsResponse {
  /// Without it, the table is taken to be complete.
  std::optional<std::int32_t> total;
  /// A GroupTable.
  std::string body;

  static constexpr auto fields() {
    using Self = AllGroupsResponse;
    return std::tuple{defaulted("totalGroupNum", &Self::total)};
  }
};

/// Pages as GetAllTopicsRequest does.
struct GetAllGroupsRequest {
  static constexpr RequestCode code = RequestCode::get_all_subscription_group_config;
  using Response = AllGroupsResponse;

  std::optional<std::int32_t> first_index;
  std::optional<std::int32_t> max_count;
  std::string data_version;
  std::optional<bool> is_copy;
  std::string after;

  static constexpr auto fields() {
    using Self = GetAllGroupsRequest;
    return std::tuple{
        defaulted("groupSeq", &Self::first_index), defaulted("maxGroupNum", &Self::max_count),
        defaulted("dataVersion", &Self::data_version), defaulted("ramjetCopy", &Self::is_copy),
        defaulted("ramjetAfter", &Self::after)};
  }
};

/// The answer is a GroupConfig.
struct GetGroupRequest {
  static constexpr RequestCode code = RequestCode::get_subscription_group_config;
  using Response = BodyResponse;

  std::string group;

  static constexpr auto fields() {
    using Self = GetGroupRequest;
    return std::tuple{required("group", &Self::group)};
  }
};

}  // namespace ramjet::protocol
