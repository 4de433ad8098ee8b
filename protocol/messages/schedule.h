#pragma once

#include <tuple>

#include "protocol/fields.h"
#include "protocol/messages/shapes.h"

// What a slave asks its master about delayed and timed messages.

namespace ramjet::protocol {

/// The answer is what config/delayOffset.json would hold.
using GetDelayOffsetsRequest = BareRequest<RequestCode::get_all_delay_offset>;

/// The answer is what config/timercheck would begin with.
struct GetTimerCheckRequest {
  static constexpr RequestCode code = RequestCode::get_timer_checkpoint;
  using Response = BodyResponse;

  /// Whether the slave keeps a timer wheel. Only Ramjet sends this.
  bool has_wheel = true;

  static constexpr auto fields() {
    return std::tuple{defaulted("hasWheel", &GetTimerCheckRequest::has_wheel)};
  }
};

using GetTimerMetricsRequest = BareRequest<RequestCode::get_timer_metrics>;

}  // namespace ramjet::protocol
