#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

struct RecallResponse {
  /// The recalled message's UNIQ_KEY.
  std::string message_id;

  static constexpr auto fields() {
    return std::tuple{required("msgId", &RecallResponse::message_id)};
  }
};

struct RecallRequest {
  static constexpr RequestCode code = RequestCode::recall_message;
  using Response = RecallResponse;

  std::string topic;
  /// From the timed message's SendResponse.
  std::string handle;

  static constexpr auto fields() {
    using Self = RecallRequest;
    return std::tuple{required("topic", &Self::topic), required("recallHandle", &Self::handle)};
  }
};

}  // namespace ramjet::protocol
