#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "broker/offsets/consumer_offsets.h"
#include "store/ids.h"

namespace ramjet::broker::pop {

/// One group in one queue.
using Key = ConsumerOffsets::Key;

using Offsets = absl::InlinedVector<store::QueueOffset, 2>;

/// `struck` must be ascending. Yields whether any was there.
inline bool strike_out(Offsets& offsets, const Offsets& struck) {
  const auto gone = std::ranges::remove_if(offsets, [&](store::QueueOffset offset) {
    return std::ranges::binary_search(struck, offset);
  });
  offsets.erase(gone.begin(), gone.end());
  return !gone.empty();
}

/// RocketMQ's numbers, which receipts carry.
inline constexpr std::int32_t revive_queues = 8;
inline constexpr std::int32_t ordered_revive_queue = 999;

/// Messages of one queue that were handed out together, and that no other member gets for a while.
/// A message's lease is known by its pop time.
struct Lease {
  /// Its revive queue follows from its pop time, so that need not be kept.
  static Lease from(store::QueueOffset start, std::int64_t pop_ms, std::int64_t invisible_ms) {
    return {start, pop_ms, invisible_ms, static_cast<std::int32_t>(pop_ms % revive_queues)};
  }

  std::int64_t expiry_ms() const { return pop_ms + invisible_ms; }
  bool is_ordered() const { return revive_queue == ordered_revive_queue; }

  store::QueueOffset start = 0;
  std::int64_t pop_ms = 0;
  std::int64_t invisible_ms = 0;
  std::int32_t revive_queue = 0;
  /// Ascending. An acknowledgement names only some of them.
  Offsets offsets{};
  /// Whether the delivery after its expiry is no further attempt.
  bool is_suspended = false;
};

/// The messages that an ordered group has out in one queue. It gets no others until they are
/// acknowledged, and gets them again if they expire.
struct Round {
  struct Turn {
    store::QueueOffset offset = 0;
    std::int64_t expiry_ms = 0;
    /// How often it has been handed out before.
    std::int32_t repeats = 0;
    bool is_acknowledged = false;
  };

  std::string attempt_id;
  std::int64_t pop_ms = 0;
  std::vector<Turn> turns;
};

}  // namespace ramjet::broker::pop
