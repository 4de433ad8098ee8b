#pragma once

#include <atomic>

#include "runtime/clock.h"

namespace ramjet::broker {

/// What this broker may do as a member of its group. Replication says so, and any core may ask.
/// Rights end at an instant, not on an event, so that a process that was paused has lost them.
class Standing {
 public:
  /// Whether it takes sends and changes. It can only become true: a deposed master starts anew.
  bool is_master() const { return is_master_.load(std::memory_order_acquire); }

  /// Whether it is sure to be the only master, and so to have all that there is.
  bool is_undisputed() const { return is_master() && now() < undisputed_until_.load(); }

  bool may_grant_locks() const { return is_undisputed() && now() >= locks_from_.load(); }

  /// Clients may trust its predecessor's queue locks until `locks_from`.
  void become_master(Instant locks_from) {
    locks_from_.store(locks_from);
    is_master_.store(true, std::memory_order_release);
  }
  void stay_undisputed_until(Instant deadline) { undisputed_until_.store(deadline); }

 private:
  std::atomic<bool> is_master_ = false;
  std::atomic<Instant> undisputed_until_ = Instant::max();
  std::atomic<Instant> locks_from_ = Instant::min();
};

}  // namespace ramjet::broker
