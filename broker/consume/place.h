#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "broker/consume/footprints.h"
#include "store/ids.h"

namespace ramjet::broker {

/// Where a group is in a queue. Consumption::inspect() fills in all but the first two.
struct Place {
  store::QueueId queue;
  /// Empty to ask only for the range.
  std::string_view group{};

  store::QueueRange range{};
  std::optional<store::QueueOffset> offset{};
  Footprint footprint{};
  /// A client id, or empty.
  std::string lock_holder{};
};

}  // namespace ramjet::broker
