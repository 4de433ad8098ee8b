#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "broker/catalog/view.h"
#include "broker/pop/ask.h"
#include "runtime/condition.h"
#include "runtime/cross_core.h"
#include "store/queue_shard.h"

namespace ramjet::broker::pop {

/// A group that may be waiting for a topic, and one of the queues that it would get messages from.
struct Audience {
  store::TopicId topic{};
  std::string group;
  /// Negative for its retries, which any of its waiters would take.
  std::int32_t index = -1;
};

/// Where pops wait. All of a topic's wait on one core, whichever cores own its queues, so that one
/// arrival can wake exactly one of a group. There is a lobby on each core.
class Lobby {
 public:
  /// RocketMQ's limits: for a group in a queue, or in all of a topic's; and for all groups.
  static constexpr std::size_t max_in_room = 1024;
  static constexpr std::size_t max_in_all = 100'000;

  /// Lives in the frame of a request, from before it first looks for messages. So none can come
  /// unnoticed between a look and the wait.
  class Waiter {
   public:
    /// Here a negative index stands for all queues.
    Waiter(Lobby& lobby, const Audience& audience, Errand errand, Patron patron);
    /// Hands on news that it has not used up.
    ~Waiter();

    /// Yields false at the deadline, or if its client has gone. Look again after true.
    Task<bool> wait_until(Instant deadline);
    /// Call it when a look has left no message in any queue.
    void note_drained() { acted_on_.reset(); }

   private:
    friend Lobby;

    void wake(std::int32_t index);

    Lobby& lobby_;
    const Audience audience_;
    const Errand errand_;
    const Patron patron_;
    ListLink<Waiter> in_room_{this};
    ListLink<Waiter> of_patron_{this};
    /// The queue of the news that it has yet to act on, and of that which it last did.
    std::optional<std::int32_t> news_;
    std::optional<std::int32_t> acted_on_;
    bool is_dismissed_ = false;
    Condition woken_;
  };

  Lobby(PerCore<Lobby>& all, store::QueueShard& queues, CatalogView& catalog);
  Lobby(const Lobby&) = delete;

  static CoreId home_of(store::TopicId topic) { return store::owner_of({topic, 0}); }

  /// On the queue's core: has its next arrival announced.
  void listen(store::QueueId queue, store::TopicId topic, const std::string& group,
              std::int32_t index);
  /// On any core: wakes one waiter for each errand.
  void announce(Audience audience);

  // On the topic's home.
  std::size_t count(const Audience& audience, Errand errand) const;
  bool has_room(const Audience& audience, Errand errand) const;
  void dismiss(Patron gone);

 private:
  using Door = std::tuple<store::TopicId, std::string, Errand, std::int32_t>;

  struct Room {
    /// Those that have no news yet.
    IntrusiveList<Waiter> unwoken;
    std::size_t size = 0;
  };

  static Door door_of(const Audience& audience, Errand errand) {
    return {audience.topic, audience.group, errand, std::max(audience.index, -1)};
  }
  void wake_one(const Audience& audience, Errand errand);
  void wake_all(store::TopicId topic);

  PerCore<Lobby>& all_;
  absl::flat_hash_map<store::QueueId, std::map<std::string, Audience>> listeners_;
  std::map<Door, Room> rooms_;
  std::map<Patron, IntrusiveList<Waiter>> patrons_;
  std::size_t size_ = 0;
};

}  // namespace ramjet::broker::pop
