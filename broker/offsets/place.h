#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "broker/offsets/footprints.h"
#include "store/ids.h"

namespace ramjet::broker {

/// Where a group is in a queue. Consumption::inspect() fills in all but the first two.
struct Place {
  /// What the group has popped and not acknowledged.
  struct Leases {
    /// The first of them, and where the next pop begins.
    store::QueueOffset oldest = 0;
    store::QueueOffset next = 0;
    std::int64_t count = 0;
    /// Those of them that lie past `next`, as they may after a restart.
    std::int64_t count_ahead = 0;
    /// Whether a consumer has asked of late. It need not be a member.
    bool is_popped = false;
  };

  store::QueueId queue;
  /// Empty to ask only for the range.
  std::string_view group{};

  store::QueueRange range{};
  std::optional<store::QueueOffset> offset{};
  Footprint footprint{};
  /// A client id, or empty.
  std::string lock_holder{};
  std::optional<Leases> leases{};
};

/// Fills in `Place::leases`, for those that may not include pop/.
class LeaseInspector {
 public:
  /// On the queue's core.
  virtual void inspect(Place& place) = 0;

 protected:
  ~LeaseInspector() = default;
};

}  // namespace ramjet::broker
