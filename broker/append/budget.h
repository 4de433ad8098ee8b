#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>

#include "protocol/connection.h"
#include "runtime/condition.h"

namespace ramjet::broker {

/// Bounds the bytes of one core's unanswered appends, and each connection's share of them. Room is
/// checked before the size is known, so either may be passed by one append.
class Budget {
 public:
  explicit Budget(std::size_t core_bytes) : core_limit_(core_bytes) {}

  bool has_room(protocol::ConnectionId sender) const;

  /// Await this in the connection's read loop, so that its peer slows down. Heartbeats and pulls
  /// share that stream, so it yields false after a second, and then at once until there is room.
  Task<bool> wait_for_room(protocol::ConnectionId sender);

  void take(protocol::ConnectionId sender, std::size_t bytes);
  void give_back(protocol::ConnectionId sender, std::size_t bytes);

  void forget(protocol::ConnectionId closed) { out_of_patience_.erase(closed.serial); }

 private:
  const std::size_t core_limit_;
  std::size_t taken_ = 0;
  absl::flat_hash_map<std::uint64_t, std::size_t> taken_by_;
  absl::flat_hash_set<std::uint64_t> out_of_patience_;
  Condition given_back_;
};

}  // namespace ramjet::broker
