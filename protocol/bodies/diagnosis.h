#pragma once

#include <string>
#include <vector>

#include "protocol/bodies/reports.h"
#include "runtime/clock.h"

namespace ramjet::protocol {

/// Something that keeps a group from its messages.
struct Finding {
  /// For programs, such as "nobody_online".
  std::string_view kind;
  /// For people: what is wrong, and what to do. It may quote a client.
  std::string text;
};

void write_value(JsonWriter& json, const Finding& finding);

inline constexpr Duration default_patience = 1min;

/// At most one finding of each kind. A queue has stalled once a message has waited in it for
/// `patience` with no progress.
std::vector<Finding> diagnose(const GroupReport& report, Duration patience = default_patience);

}  // namespace ramjet::protocol
