#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

/// The bits of PullRequest::sys_flag.
namespace pull_flag {
inline constexpr std::int32_t commit_offset = 0x1;
inline constexpr std::int32_t may_suspend = 0x2;
inline constexpr std::int32_t has_subscription = 0x4;
inline constexpr std::int32_t class_filter = 0x8;
}  // namespace pull_flag

/// Goes with pull_not_found, pull_retry_immediately and pull_offset_moved as well as success.
struct PullResponse {
  std::int64_t suggested_broker_id = 0;
  std::int64_t next_begin_offset = 0;
  std::int64_t min_offset = 0;
  std::int64_t max_offset = 0;
  std::int32_t topic_sys_flag = 0;
  std::int32_t group_sys_flag = 0;
  /// With no_permission: 1 broker, 2 group, 3 topic, 4 broadcast, 5 subscription.
  std::optional<std::int32_t> forbidden_type;
  /// Records, end to end.
  std::string body;

  static constexpr auto fields() {
    using Self = PullResponse;
    return std::tuple{defaulted("suggestWhichBrokerId", &Self::suggested_broker_id),
                      required("nextBeginOffset", &Self::next_begin_offset),
                      required("minOffset", &Self::min_offset),
                      required("maxOffset", &Self::max_offset),
                      defaulted("topicSysFlag", &Self::topic_sys_flag),
                      defaulted("groupSysFlag", &Self::group_sys_flag),
                      defaulted("forbiddenType", &Self::forbidden_type)};
  }
};

/// Also serves lite_pull_message.
struct PullRequest {
  static constexpr RequestCode code = RequestCode::pull_message;
  using Response = PullResponse;

  std::string group;
  std::string topic;
  std::int32_t queue_id = 0;
  std::int64_t queue_offset = 0;
  std::int32_t max_messages = 0;
  std::int32_t sys_flag = 0;
  std::int64_t commit_offset = 0;
  std::int64_t suspend_timeout_ms = 0;
  std::string subscription;
  std::int64_t subscription_version = 0;
  std::string expression_type = "TAG";
  std::optional<std::int32_t> max_bytes;

  static constexpr auto fields() {
    using Self = PullRequest;
    return std::tuple{required("consumerGroup", &Self::group),
                      required("topic", &Self::topic),
                      required("queueId", &Self::queue_id),
                      required("queueOffset", &Self::queue_offset),
                      required("maxMsgNums", &Self::max_messages),
                      defaulted("sysFlag", &Self::sys_flag),
                      defaulted("commitOffset", &Self::commit_offset),
                      defaulted("suspendTimeoutMillis", &Self::suspend_timeout_ms),
                      defaulted("subscription", &Self::subscription),
                      defaulted("subVersion", &Self::subscription_version),
                      defaulted("expressionType", &Self::expression_type),
                      defaulted("maxMsgBytes", &Self::max_bytes)};
  }
};

}  // namespace ramjet::protocol
