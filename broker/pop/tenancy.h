#pragma once

#include <absl/container/btree_map.h>

#include <optional>
#include <string_view>
#include <vector>

#include "broker/offsets/place.h"
#include "broker/pop/lease.h"

namespace ramjet::broker::pop {

/// What one group has popped from one queue and not yet finished. It does no I/O, and reads no
/// clock.
///
/// A lease starts in memory alone, and then holds the group's stored offset back. It ends with an
/// acknowledgement, with a copy in the retry topic once it has expired, or by moving into the log,
/// which then sees to it.
class Tenancy {
 public:
  explicit Tenancy(store::QueueOffset start) : next_(start) {}

  /// The first message that would be lost if the rest of this were: the offset to store.
  store::QueueOffset floor() const;
  std::size_t size() const { return held_.size() + logged_.size(); }
  bool is_vacant() const { return size() == 0 && round_.turns.empty(); }

  // Popping.

  /// Where a pop would begin. Nothing if it is ordered, and must wait for the last round.
  std::optional<store::QueueOffset> start_for(bool is_ordered, std::string_view attempt_id,
                                              std::int64_t now_ms) const;
  /// After a restart, the stored offset may be below leases that are in the log.
  bool is_logged(store::QueueOffset offset) const { return logged_.contains(offset); }

  // Each takes all up to `next` to be leased or unwanted. Either may have no offsets.
  void grant(const Lease& lease, store::QueueOffset next);
  void begin_round(const Lease& lease, std::string attempt_id, store::QueueOffset next);

  // Acknowledging and changing.

  enum class Found : std::uint8_t {
    /// It may have been in the log since before a restart.
    nothing,
    in_memory,
    /// Or on its way there, or to the retry topic.
    in_log,
  };

  Found release(store::QueueOffset offset, std::int64_t pop_ms);
  /// One that is in memory stays there, untouched by its expiry, until move() or keep().
  Found reserve(store::QueueOffset offset, std::int64_t pop_ms);

  const Round& round() const { return round_; }
  /// Null unless the message is in the round that was popped then.
  Round::Turn* find_turn(store::QueueOffset offset, std::int64_t pop_ms);
  void acknowledge(Round::Turn& turn);
  void resume(Round round);

  // The passing of time.

  struct Due {
    std::vector<Lease> expired;
    /// Those that have been in memory for `log_after_ms`, and will last a while yet.
    std::vector<Lease> old;
  };

  /// Reserves what it yields: a few hundred messages at most.
  Due take_due(std::int64_t now_ms, std::int64_t log_after_ms);
  /// Nothing is due before this, as of the last take_due() and the grants since.
  std::int64_t next_due_ms(std::int64_t log_after_ms) const;

  // What becomes of reserved leases.
  void drop(const Lease& lease);
  void keep(const Lease& lease);
  /// The log now has `successor` in the place of those that were popped at `pop_ms`.
  void move(std::int64_t pop_ms, const Lease& successor);

  // What the log says of its leases, after a restart.
  void recall(const Lease& lease);
  void forget(const Offsets& offsets);

  Place::Leases summary(std::int64_t now_ms);

 private:
  struct Hold {
    std::int64_t pop_ms = 0;
    std::int64_t expiry_ms = 0;
    /// From its lease's start.
    std::int32_t distance = 0;
    bool is_reserved = false;
  };
  using Holds = absl::btree_map<store::QueueOffset, Hold>;

  static Holds::iterator find(Holds& holds, store::QueueOffset offset, std::int64_t pop_ms);
  std::optional<store::QueueOffset> first_open_turn() const;
  void hold_in_log(store::QueueOffset offset, const Lease& lease);
  void forget_expired(std::int64_t now_ms);

  store::QueueOffset next_;
  /// In the order of their pops, too.
  Holds held_;
  // Lower bounds on the holds' lengths, expiries and pop times, which spare take_due() a full scan.
  std::int64_t shortest_ms_ = INT64_MAX;
  std::int64_t first_expiry_ms_ = INT64_MAX;
  std::int64_t first_pop_ms_ = INT64_MAX;
  /// The log sees to these. They are kept to be counted, and for is_logged().
  Holds logged_;
  std::int64_t first_logged_expiry_ms_ = INT64_MAX;
  Round round_;
};

}  // namespace ramjet::broker::pop
