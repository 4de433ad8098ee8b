#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

// The bodies named here are in bodies/positions.h.

/// From a tool to the broker. The answer is a ResetOffsets.
struct ResetOffsetRequest {
  static constexpr RequestCode code = RequestCode::invoke_broker_to_reset_offset;
  using Response = BodyResponse;

  std::string topic;
  std::string group;
  /// A negative one stands for the queue's end.
  std::int64_t time_ms = 0;
  /// Whether a reset by time that goes through the client may move forwards.
  bool force = false;
  /// A negative one stands for all.
  std::int32_t queue_id = -1;
  /// Takes the place of the time if there is a queue_id, unless it is -1.
  std::int64_t offset = -1;

  static constexpr auto fields() {
    using Self = ResetOffsetRequest;
    return std::tuple{required("topic", &Self::topic),       required("group", &Self::group),
                      required("timestamp", &Self::time_ms), defaulted("isForce", &Self::force),
                      defaulted("queueId", &Self::queue_id), defaulted("offset", &Self::offset)};
  }
};

/// From the broker to a group's members, one-way.
struct ResetClientOffsetRequest {
  static constexpr RequestCode code = RequestCode::reset_consumer_client_offset;
  using Response = Empty;

  std::string topic;
  std::string group;
  std::int64_t time_ms = 0;
  bool force = false;
  /// A ResetOffsets.
  std::string body;

  static constexpr auto fields() {
    using Self = ResetClientOffsetRequest;
    return std::tuple{required("topic", &Self::topic), required("group", &Self::group),
                      required("timestamp", &Self::time_ms), defaulted("isForce", &Self::force)};
  }
};

/// From a tool to the broker. The answer is a GroupStatus.
struct GetGroupStatusRequest {
  static constexpr RequestCode code = RequestCode::invoke_broker_to_get_consumer_status;
  using Response = BodyResponse;

  std::string topic;
  std::string group;
  /// Empty for all members.
  std::string client_id;

  static constexpr auto fields() {
    using Self = GetGroupStatusRequest;
    return std::tuple{required("topic", &Self::topic), required("group", &Self::group),
                      defaulted("clientAddr", &Self::client_id)};
  }
};

/// From the broker to a member. The answer is a MemberStatus.
struct GetMemberStatusRequest {
  static constexpr RequestCode code = RequestCode::get_consumer_status_from_client;
  using Response = BodyResponse;

  std::string topic;
  std::string group;

  static constexpr auto fields() {
    using Self = GetMemberStatusRequest;
    return std::tuple{required("topic", &Self::topic), required("group", &Self::group)};
  }
};

}  // namespace ramjet::protocol
