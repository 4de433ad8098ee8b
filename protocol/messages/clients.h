#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

// The bodies named here are in bodies/clients.h.

/// The answer has no fields, which keeps clients sending their subscriptions in full.
struct HeartbeatRequest {
  static constexpr RequestCode code = RequestCode::heart_beat;
  using Response = Empty;

  /// A Heartbeat.
  std::string body;
};

struct UnregisterClientRequest {
  static constexpr RequestCode code = RequestCode::unregister_client;
  using Response = Empty;

  std::string client_id;
  std::string producer_group;
  std::string consumer_group;

  static constexpr auto fields() {
    using Self = UnregisterClientRequest;
    return std::tuple{defaulted("clientID", &Self::client_id),
                      defaulted("producerGroup", &Self::producer_group),
                      defaulted("consumerGroup", &Self::consumer_group)};
  }
};

/// The answer is a ConsumerList.
struct GetConsumerListRequest {
  static constexpr RequestCode code = RequestCode::get_consumer_list_by_group;
  using Response = BodyResponse;

  std::string group;

  static constexpr auto fields() {
    using Self = GetConsumerListRequest;
    return std::tuple{required("consumerGroup", &Self::group)};
  }
};

/// From the broker to a group's members, one-way.
struct NotifyConsumerIdsChangedRequest {
  static constexpr RequestCode code = RequestCode::notify_consumer_ids_changed;
  using Response = Empty;

  std::string group;

  static constexpr auto fields() {
    using Self = NotifyConsumerIdsChangedRequest;
    return std::tuple{required("consumerGroup", &Self::group)};
  }
};

/// The answer is a LockedQueues.
struct LockQueuesRequest {
  static constexpr RequestCode code = RequestCode::lock_batch_mq;
  using Response = BodyResponse;

  /// A QueueLocks.
  std::string body;
};

struct UnlockQueuesRequest {
  static constexpr RequestCode code = RequestCode::unlock_batch_mq;
  using Response = Empty;

  /// A QueueLocks.
  std::string body;
};

struct CheckClientConfigRequest {
  static constexpr RequestCode code = RequestCode::check_client_config;
  using Response = Empty;

  /// A ClientConfig.
  std::string body;
};

}  // namespace ramjet::protocol
