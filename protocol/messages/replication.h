#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "protocol/fields.h"
#include "protocol/messages/shapes.h"

// Ramjet's own requests about replication.

namespace ramjet::protocol {

/// The answer is the ReplicationStatus of bodies/replication.h.
using GetReplicationStatusRequest = BareRequest<RequestCode::get_replication_status>;

struct PromoteResponse {
  std::int64_t epoch = 0;

  static constexpr auto fields() { return std::tuple{required("epoch", &PromoteResponse::epoch)}; }
};

/// Goes to the broker that is to be master. If that could lose acknowledged messages, it is refused
/// with illegal_operation and what could be lost, unless the loss is accepted.
struct PromoteRequest {
  static constexpr RequestCode code = RequestCode::promote;
  using Response = PromoteResponse;

  bool accepts_loss = false;

  static constexpr auto fields() {
    return std::tuple{defaulted("acceptsLoss", &PromoteRequest::accepts_loss)};
  }
};

/// The answer tells where the queues end that have no messages left. Only replicas read it.
struct GetSpentQueuesRequest {
  static constexpr RequestCode code = RequestCode::get_spent_queues;
  using Response = BodyResponse;

  /// The last queue of the page before.
  std::string after_topic;
  std::int32_t after_index = 0;

  static constexpr auto fields() {
    using Self = GetSpentQueuesRequest;
    return std::tuple{defaulted("afterTopic", &Self::after_topic),
                      defaulted("afterIndex", &Self::after_index)};
  }
};

}  // namespace ramjet::protocol
