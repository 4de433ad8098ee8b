#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "protocol/codes.h"
#include "protocol/fields.h"
#include "protocol/messages/shapes.h"

// POP consumption. The bodies and receipts named here are in bodies/pop.h.

namespace ramjet::protocol {

/// Goes with polling_timeout too. Its body is the records.
struct PopResponse {
  std::int64_t pop_time_ms = 0;
  std::int64_t invisible_ms = 0;
  std::int32_t revive_queue = 0;
  /// The messages that are left.
  std::int64_t rest = 0;
  /// Entries with semicolons between: "MARK QUEUE OFFSET", "MARK QUEUE OFFSET,OFFSET", and for an
  /// ordered pop "MARK qoQUEUE%OFFSET COUNT" or "MARK QUEUE COUNT".
  std::string starts;
  std::string offsets;
  std::string repeats;

  static constexpr auto fields() {
    using Self = PopResponse;
    return std::tuple{defaulted("popTime", &Self::pop_time_ms),
                      defaulted("invisibleTime", &Self::invisible_ms),
                      defaulted("reviveQid", &Self::revive_queue),
                      defaulted("restNum", &Self::rest),
                      defaulted("startOffsetInfo", &Self::starts),
                      defaulted("msgOffsetInfo", &Self::offsets),
                      defaulted("orderCountInfo", &Self::repeats)};
  }
};

/// Also serves peek_message and notification, which have fewer of its fields.
struct PopRequest : BareRequest<RequestCode::pop_message, PopResponse> {
  std::string group;
  std::string topic;
  /// Negative for all.
  std::int32_t queue_id = -1;
  std::int32_t max_messages = 1;
  std::int64_t invisible_ms = 0;
  std::int64_t poll_ms = 0;
  std::int64_t born_time_ms = 0;
  /// Where a new group begins: 0 at the start, 1 at the end.
  std::int32_t init_mode = 0;
  std::string expression_type = "TAG";
  std::string expression;
  bool is_ordered = false;
  std::string attempt_id;

  static constexpr auto fields() {
    using Self = PopRequest;
    return std::tuple{required("consumerGroup", &Self::group),
                      required("topic", &Self::topic),
                      required("queueId", &Self::queue_id),
                      defaulted("maxMsgNums", &Self::max_messages),
                      defaulted("invisibleTime", &Self::invisible_ms),
                      defaulted("pollTime", &Self::poll_ms),
                      defaulted("bornTime", &Self::born_time_ms),
                      defaulted("initMode", &Self::init_mode),
                      defaulted("expType", &Self::expression_type),
                      defaulted("exp", &Self::expression),
                      defaulted("order", &Self::is_ordered),
                      defaulted("attemptId", &Self::attempt_id)};
  }
};

struct PeekRequest : PopRequest {
  static constexpr RequestCode code = RequestCode::peek_message;
};

struct NotificationResponse {
  bool has_message = false;
  bool is_full = false;

  static constexpr auto fields() {
    using Self = NotificationResponse;
    return std::tuple{required("hasMsg", &Self::has_message),
                      defaulted("pollingFull", &Self::is_full)};
  }
};

struct NotificationRequest : PopRequest {
  static constexpr RequestCode code = RequestCode::notification;
  using Response = NotificationResponse;
};

struct PollingInfoResponse {
  std::int32_t waiters = 0;

  static constexpr auto fields() {
    return std::tuple{required("pollingNum", &PollingInfoResponse::waiters)};
  }
};

struct PollingInfoRequest : PopRequest {
  static constexpr RequestCode code = RequestCode::polling_info;
  using Response = PollingInfoResponse;
};

struct AckRequest : BareRequest<RequestCode::ack_message, Empty> {
  std::string group;
  /// For a message that has come again, its retry topic.
  std::string topic;
  std::int32_t queue_id = 0;
  std::string receipt;
  std::int64_t offset = 0;
  /// Only for a change.
  std::int64_t invisible_ms = 0;
  /// Whether the delivery that follows the change does not count as another attempt.
  bool suspends = false;

  static constexpr auto fields() {
    using Self = AckRequest;
    return std::tuple{
        required("consumerGroup", &Self::group), required("topic", &Self::topic),
        required("queueId", &Self::queue_id),    required("extraInfo", &Self::receipt),
        required("offset", &Self::offset),       defaulted("invisibleTime", &Self::invisible_ms),
        defaulted("suspend", &Self::suspends)};
  }
};

struct ChangeInvisibleTimeRequest : AckRequest {
  static constexpr RequestCode code = RequestCode::change_message_invisible_time;
  using Response = PopResponse;
};

/// Its body is a BatchAck.
using BatchAckRequest = BodyRequest<RequestCode::batch_ack_message>;

/// Its body is an AssignmentQuery.
struct QueryAssignmentRequest : BareRequest<RequestCode::query_assignment> {
  std::string body;
};

/// Its body is a RequestMode.
using SetRequestModeRequest = BodyRequest<RequestCode::set_message_request_mode>;

/// The answer is what config/messageRequestMode.json holds.
using GetRequestModesRequest = BareRequest<RequestCode::get_all_message_request_mode>;

}  // namespace ramjet::protocol
