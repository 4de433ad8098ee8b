#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

struct OffsetResponse {
  std::int64_t offset = 0;

  static constexpr auto fields() {
    using Self = OffsetResponse;
    return std::tuple{required("offset", &Self::offset)};
  }
};

struct QueryConsumerOffsetRequest {
  static constexpr RequestCode code = RequestCode::query_consumer_offset;
  using Response = OffsetResponse;

  std::string group;
  std::string topic;
  std::int32_t queue_id = 0;
  bool set_zero_if_not_found = true;

  static constexpr auto fields() {
    using Self = QueryConsumerOffsetRequest;
    return std::tuple{required("consumerGroup", &Self::group), required("topic", &Self::topic),
                      required("queueId", &Self::queue_id),
                      defaulted("setZeroIfNotFound", &Self::set_zero_if_not_found)};
  }
};

struct UpdateConsumerOffsetRequest {
  static constexpr RequestCode code = RequestCode::update_consumer_offset;
  using Response = Empty;

  std::string group;
  std::string topic;
  std::int32_t queue_id = 0;
  std::int64_t commit_offset = 0;

  static constexpr auto fields() {
    using Self = UpdateConsumerOffsetRequest;
    return std::tuple{required("consumerGroup", &Self::group), required("topic", &Self::topic),
                      required("queueId", &Self::queue_id),
                      required("commitOffset", &Self::commit_offset)};
  }
};

struct SearchOffsetRequest {
  static constexpr RequestCode code = RequestCode::search_offset_by_timestamp;
  using Response = OffsetResponse;

  std::string topic;
  std::int32_t queue_id = 0;
  std::int64_t time_ms = 0;
  /// "LOWER": the first message at or after the time. "UPPER": the last at or before it.
  std::string boundary_type = "LOWER";

  static constexpr auto fields() {
    using Self = SearchOffsetRequest;
    return std::tuple{required("topic", &Self::topic), required("queueId", &Self::queue_id),
                      required("timestamp", &Self::time_ms),
                      defaulted("boundaryType", &Self::boundary_type)};
  }
};

/// The answer is the offset that the next message will get.
struct GetMaxOffsetRequest {
  static constexpr RequestCode code = RequestCode::get_max_offset;
  using Response = OffsetResponse;

  std::string topic;
  std::int32_t queue_id = 0;

  static constexpr auto fields() {
    using Self = GetMaxOffsetRequest;
    return std::tuple{required("topic", &Self::topic), required("queueId", &Self::queue_id)};
  }
};

struct GetMinOffsetRequest {
  static constexpr RequestCode code = RequestCode::get_min_offset;
  using Response = OffsetResponse;

  std::string topic;
  std::int32_t queue_id = 0;

  static constexpr auto fields() {
    using Self = GetMinOffsetRequest;
    return std::tuple{required("topic", &Self::topic), required("queueId", &Self::queue_id)};
  }
};

struct EarliestStoreTimeResponse {
  /// -1 for an empty queue.
  std::int64_t time_ms = 0;

  static constexpr auto fields() {
    using Self = EarliestStoreTimeResponse;
    return std::tuple{required("timestamp", &Self::time_ms)};
  }
};

struct GetEarliestStoreTimeRequest {
  static constexpr RequestCode code = RequestCode::get_earliest_msg_store_time;
  using Response = EarliestStoreTimeResponse;

  std::string topic;
  std::int32_t queue_id = 0;

  static constexpr auto fields() {
    using Self = GetEarliestStoreTimeRequest;
    return std::tuple{required("topic", &Self::topic), required("queueId", &Self::queue_id)};
  }
};

}  // namespace ramjet::protocol
