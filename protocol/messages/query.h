#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

/// Its body is the records, in the order of the log.
struct QueryMessageResponse {
  /// Of the newest record in the index.
  std::int64_t last_store_time_ms = 0;
  std::int64_t last_log_offset = 0;

  static constexpr auto fields() {
    using Self = QueryMessageResponse;
    return std::tuple{required("indexLastUpdateTimestamp", &Self::last_store_time_ms),
                      required("indexLastUpdatePhyoffset", &Self::last_log_offset)};
  }
};

struct QueryMessageRequest {
  static constexpr RequestCode code = RequestCode::query_message;
  using Response = QueryMessageResponse;

  std::string topic;
  std::string key;
  std::int32_t max_count = 0;
  /// Of store time, both inclusive.
  std::int64_t begin_time_ms = 0;
  std::int64_t end_time_ms = 0;
  /// Replaces `max_count` with the broker's own.
  bool is_unique_key = false;
  /// "K" for a key, "U" for a unique key, "T" for a tag.
  std::string index_type = "K";

  static constexpr auto fields() {
    using Self = QueryMessageRequest;
    return std::tuple{required("topic", &Self::topic),
                      required("key", &Self::key),
                      required("maxNum", &Self::max_count),
                      required("beginTimestamp", &Self::begin_time_ms),
                      required("endTimestamp", &Self::end_time_ms),
                      defaulted("_UNIQUE_KEY_QUERY", &Self::is_unique_key),
                      defaulted("indexType", &Self::index_type)};
  }
};

/// The response's body is the record.
struct ViewMessageRequest {
  static constexpr RequestCode code = RequestCode::view_message_by_id;
  using Response = Empty;

  std::int64_t log_offset = 0;

  static constexpr auto fields() {
    using Self = ViewMessageRequest;
    return std::tuple{required("offset", &Self::log_offset)};
  }
};

}  // namespace ramjet::protocol
