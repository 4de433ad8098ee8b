#pragma once

#include <absl/container/node_hash_map.h>

#include <map>
#include <set>
#include <string_view>

#include "protocol/connection.h"
#include "runtime/condition.h"
#include "runtime/intrusive_list.h"
#include "store/ids.h"

namespace ramjet::broker {

/// The long polls that are parked on one core's queues. Nothing sweeps them: each is woken by an
/// arrival in its queue, by a reset, by its own timer, or by being dismissed.
class Waiters {
 public:
  /// Lives in the frame of a request for as long as that may wait.
  class Waiter {
   public:
    Waiter(Waiters& all, store::QueueId queue, std::string_view group,
           protocol::ConnectionId connection);
    ~Waiter();

    /// Yields false if the deadline came first.
    Condition::Waiter wait_until(Instant deadline) { return woken_.wait_until(deadline); }

    /// Whether its connection has closed or its topic is gone.
    bool is_dismissed() const { return dismissed_; }

   private:
    friend Waiters;

    Waiters& all_;
    const store::QueueId queue_;
    const std::string_view group_;
    const protocol::ConnectionId connection_;
    ListLink<Waiter> in_queue_{this};
    ListLink<Waiter> in_connection_{this};
    Condition woken_;
    bool dismissed_ = false;
  };

  std::size_t size() const { return size_; }

  void wake(store::QueueId queue);
  /// Wakes one group's, and yields their connections.
  std::multiset<protocol::ConnectionId> wake_group(store::QueueId queue, std::string_view group);
  void dismiss_connection(protocol::ConnectionId connection);
  void dismiss_topic(store::TopicId topic);

 private:
  static void dismiss(Waiter& waiter);

  absl::node_hash_map<store::QueueId, IntrusiveList<Waiter>> by_queue_;
  std::map<protocol::ConnectionId, IntrusiveList<Waiter>> by_connection_;
  std::size_t size_ = 0;
};

}  // namespace ramjet::broker
