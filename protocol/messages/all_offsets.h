#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

/// The fields are Ramjet's own.
struct AllConsumerOffsetsResponse {
  /// A moment by the answering process's clock, for a later request's `since`.
  std::optional<std::int64_t> as_of;
  /// If there is more to come: the next request's `after`.
  std::string last;
  /// A ConsumerOffsetTable.
  std::string body;

  static constexpr auto fields() {
    using Self = AllConsumerOffsetsResponse;
    return std::tuple{defaulted("ramjetAsOf", &Self::as_of), defaulted("ramjetLast", &Self::last)};
  }
};

/// The fields are Ramjet's own. RocketMQ ignores them, and answers with all that it has.
struct GetAllConsumerOffsetsRequest {
  static constexpr RequestCode code = RequestCode::get_all_consumer_offset;
  using Response = AllConsumerOffsetsResponse;

  /// Asks for those that have changed since then, a page at a time. 0 is before all.
  std::optional<std::int64_t> since;
  std::string after;

  static constexpr auto fields() {
    using Self = GetAllConsumerOffsetsRequest;
    return std::tuple{defaulted("ramjetSince", &Self::since),
                      defaulted("ramjetAfter", &Self::after)};
  }
};

}  // namespace ramjet::protocol
