#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

/// A consumer has failed on a message, and wants it again later.
struct SendBackRequest {
  static constexpr RequestCode code = RequestCode::consumer_send_msg_back;
  using Response = Empty;

  std::int64_t log_offset = 0;
  std::string group;
  /// 0 leaves it to the broker, and a negative one gives up on the message.
  std::int32_t delay_level = 0;
  std::optional<std::int32_t> max_reconsume_times;

  static constexpr auto fields() {
    using Self = SendBackRequest;
    return std::tuple{required("offset", &Self::log_offset), required("group", &Self::group),
                      defaulted("delayLevel", &Self::delay_level),
                      defaulted("maxReconsumeTimes", &Self::max_reconsume_times)};
  }
};

}  // namespace ramjet::protocol
