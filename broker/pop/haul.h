#pragma once

#include <optional>
#include <vector>

#include "broker/pop/ask.h"
#include "broker/pop/lease.h"

namespace ramjet::broker::pop {

/// What a consumer gets.
struct Haul {
  /// From one queue.
  struct Share {
    store::QueueId queue;
    bool is_retry = false;
    Lease lease;
    /// Of an ordered pop's messages: how often each has been handed out before.
    std::vector<std::int32_t> repeats;
  };

  /// Whether to answer now. What lies beyond a look's filter's reach may be wanted.
  bool satisfies(const Ask& ask) const {
    return !entries.empty() || (ask.errand == Errand::look && rest > 0);
  }

  /// Of the topic that was asked for.
  store::TopicId topic{};
  std::int64_t pop_ms = 0;
  std::vector<Share> shares;
  /// Of all shares, end to end.
  std::vector<store::QueueEntry> entries;
  std::size_t bytes = 0;
  /// What is left in the queues that it came to.
  std::int64_t rest = 0;
  bool has_waited = false;

  // While it is gathered.
  bool is_full = false;
  /// Whether it has left nothing behind that it could have had.
  bool is_thorough = true;
  /// A new group must get its place in every queue at once, however soon the haul is full.
  bool is_first = false;
  std::optional<Error> failure;
};

}  // namespace ramjet::broker::pop
