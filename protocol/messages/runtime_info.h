#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

/// The answer is the KeyValues of bodies/routes.h.
struct GetRuntimeInfoRequest {
  static constexpr RequestCode code = RequestCode::get_broker_runtime_info;
  using Response = BodyResponse;
};

/// Ramjet's own key: how long the writer has spent placing and writing records since it started.
inline constexpr std::string_view writer_busy_micros_key = "ramjetWriterBusyMicros";

}  // namespace ramjet::protocol
