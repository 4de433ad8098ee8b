#pragma once

#include "protocol/fields.h"

// A reply to a request reaches the broker as a SendRequest under send_reply_message or
// send_reply_message_v2, and is answered with a SendResponse.

namespace ramjet::protocol {

namespace property {
/// The client id of the producer that waits for the reply.
inline constexpr std::string_view reply_to_client = "REPLY_TO_CLIENT";
inline constexpr std::string_view push_reply_time = "PUSH_REPLY_TIME";
}  // namespace property

/// From the broker to the requester. Owns nothing: decoded, it lasts as long as its frame.
struct PushReplyRequest {
  static constexpr RequestCode code = RequestCode::push_reply_message_to_client;
  using Response = Empty;

  std::string_view producer_group;
  std::string_view topic;
  /// Clients demand these two, and use neither.
  std::string_view default_topic;
  std::int32_t default_topic_queues = 0;
  std::int32_t queue_id = 0;
  std::int32_t sys_flag = 0;
  std::int64_t born_time_ms = 0;
  std::int32_t flag = 0;
  std::string_view properties;
  std::int32_t reconsume_times = 0;
  bool unit_mode = false;
  /// Both are "ip:port".
  std::string_view born_host;
  std::string_view store_host;
  std::int64_t store_time_ms = 0;
  std::string_view body;

  static constexpr auto fields() {
    using Self = PushReplyRequest;
    return std::tuple{defaulted("producerGroup", &Self::producer_group),
                      required("topic", &Self::topic),
                      required("defaultTopic", &Self::default_topic),
                      required("defaultTopicQueueNums", &Self::default_topic_queues),
                      required("queueId", &Self::queue_id),
                      required("sysFlag", &Self::sys_flag),
                      required("bornTimestamp", &Self::born_time_ms),
                      required("flag", &Self::flag),
                      required("properties", &Self::properties),
                      defaulted("reconsumeTimes", &Self::reconsume_times),
                      defaulted("unitMode", &Self::unit_mode),
                      required("bornHost", &Self::born_host),
                      required("storeHost", &Self::store_host),
                      required("storeTimestamp", &Self::store_time_ms)};
  }
};

}  // namespace ramjet::protocol
