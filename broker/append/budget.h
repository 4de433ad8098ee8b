#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <cstdint>

#include "protocol/connection.h"
#include "runtime/condition.h"

namespace ramjet::broker {

/// What each core holds of unanswered sends, unless broker.send_budget says otherwise.
std::size_t default_send_budget(unsigned cores);

/// How sends have fared against a budget, or against several.
struct Pressure {
  std::size_t held_bytes = 0;
  /// Those that have had to wait, and those of them that were refused in the end.
  std::int64_t slowed = 0;
  std::int64_t overloaded = 0;
  /// Those that had room, and that the store could not take.
  std::int64_t failed = 0;
};

/// Bounds the bytes of one core's unanswered appends, and each connection's share of them. Room is
/// checked before the size is known, so either may be passed by one append.
class Budget {
 public:
  explicit Budget(std::size_t core_bytes) : core_limit_(core_bytes) {}

  bool has_room(protocol::ConnectionId sender) const;

  /// Await this in the connection's read loop, so that its peer slows down. Heartbeats and pulls
  /// share that stream, so it yields false once the stream is a second behind, and then at once
  /// until there is room. `born_time_ms` is the send's, by the client's clock; 0 if unknown.
  Task<bool> wait_for_room(protocol::ConnectionId sender, std::int64_t born_time_ms);

  void take(protocol::ConnectionId sender, std::size_t bytes);
  void give_back(protocol::ConnectionId sender, std::size_t bytes);

  void forget(protocol::ConnectionId closed) { delays_.erase(closed.serial); }

  void add_to(Pressure& sum) const;

 private:
  /// Of a connection that has had to wait.
  struct Delay {
    /// A send that was on time: when it began to wait, and when it was born.
    Instant reference;
    std::int64_t reference_born_ms = 0;
    Instant last_wait_end;
    bool is_out_of_patience = false;

    Instant deadline_for(std::int64_t born_time_ms);
  };
  const std::size_t core_limit_;
  std::size_t taken_ = 0;
  std::int64_t slowed_ = 0;
  std::int64_t overloaded_ = 0;
  absl::flat_hash_map<std::uint64_t, std::size_t> taken_by_;
  absl::node_hash_map<std::uint64_t, Delay> delays_;
  Condition given_back_;
};

}  // namespace ramjet::broker
