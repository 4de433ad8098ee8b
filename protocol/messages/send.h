#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

/// Owns nothing, so that a send allocates nothing. Decoded, it lasts as long as its frame.
struct SendResponse {
  /// The offset message id; for a batch, one per message, joined by commas.
  std::string_view message_id;
  std::int32_t queue_id = 0;
  /// Of the first message.
  std::int64_t queue_offset = 0;
  /// The message's UNIQ_KEY.
  std::string_view transaction_id;
  std::string_view region = "DefaultRegion";
  bool trace_on = true;
  /// For a timed message.
  std::optional<std::string_view> recall_handle;

  static constexpr auto fields() {
    using Self = SendResponse;
    return std::tuple{required("msgId", &Self::message_id),
                      required("queueId", &Self::queue_id),
                      required("queueOffset", &Self::queue_offset),
                      defaulted("transactionId", &Self::transaction_id),
                      defaulted("MSG_REGION", &Self::region),
                      defaulted("TRACE_ON", &Self::trace_on),
                      defaulted("recallHandle", &Self::recall_handle)};
  }
};

/// Also serves send_message, whose keys are the long names, and send_batch_message.
/// Owns nothing: decoded, it lasts as long as its frame.
struct SendRequest {
  static constexpr RequestCode code = RequestCode::send_message_v2;
  using Response = SendResponse;

  std::string_view producer_group;
  std::string_view topic;
  /// What an auto-created topic inherits from, and the most queues that it gets.
  std::string_view default_topic;
  std::int32_t default_topic_queues = 4;
  /// Negative for any.
  std::int32_t queue_id = -1;
  std::int32_t sys_flag = 0;
  std::int64_t born_time_ms = 0;
  std::int32_t flag = 0;
  std::string_view properties;
  std::int32_t reconsume_times = 0;
  std::optional<std::int32_t> max_reconsume_times;
  /// This, and not the code, says that the body is a Batch.
  bool batch = false;
  std::string_view body;

  static constexpr auto fields() {
    using Self = SendRequest;
    return std::tuple{defaulted("producerGroup", &Self::producer_group, "a"),
                      required("topic", &Self::topic, "b"),
                      defaulted("defaultTopic", &Self::default_topic, "c"),
                      defaulted("defaultTopicQueueNums", &Self::default_topic_queues, "d"),
                      defaulted("queueId", &Self::queue_id, "e"),
                      defaulted("sysFlag", &Self::sys_flag, "f"),
                      defaulted("bornTimestamp", &Self::born_time_ms, "g"),
                      defaulted("flag", &Self::flag, "h"),
                      defaulted("properties", &Self::properties, "i"),
                      defaulted("reconsumeTimes", &Self::reconsume_times, "j"),
                      defaulted("maxReconsumeTimes", &Self::max_reconsume_times, "l"),
                      defaulted("batch", &Self::batch, "m")};
  }
};

}  // namespace ramjet::protocol
