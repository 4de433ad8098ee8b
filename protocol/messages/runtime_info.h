#pragma once

#include "protocol/fields.h"
#include "protocol/messages/shapes.h"

namespace ramjet::protocol {

/// The answer is the KeyValues of bodies/routes.h.
using GetRuntimeInfoRequest = BareRequest<RequestCode::get_broker_runtime_info>;

/// Ramjet's own key: how long the writer has spent placing and writing records since it started.
inline constexpr std::string_view writer_busy_micros_key = "ramjetWriterBusyMicros";
/// The same without the waits for writes.
inline constexpr std::string_view writer_own_micros_key = "ramjetWriterOwnMicros";
/// How long the log's syncs have taken.
inline constexpr std::string_view sync_micros_key = "ramjetSyncMicros";
/// How long each core has worked, joined by commas.
inline constexpr std::string_view core_busy_micros_key = "ramjetCoreBusyMicros";

}  // namespace ramjet::protocol
