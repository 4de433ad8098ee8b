#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "broker/append/queue_cursor.h"
#include "broker/pop/lease_log.h"
#include "broker/pop/redelivery.h"
#include "runtime/log.h"

namespace ramjet::broker::pop {

/// Sees to the leases that are in the log: it reads the revive queues, strikes out what has been
/// acknowledged, and has the rest delivered again when it expires. It runs on a master, on the
/// catalog's core. Await stop() at the end.
class Reviver {
 public:
  /// Yields a time before which all timers have been released.
  using Horizon = std::function<std::int64_t()>;

  Reviver(Catalog& catalog, store::Store& store, ConsumerOffsets& offsets, Redelivery& redelivery,
          Horizon horizon)
      : catalog_(catalog),
        store_(store),
        offsets_(offsets),
        redelivery_(redelivery),
        horizon_(std::move(horizon)) {}

  Task<void> start();
  Task<void> stop();

 private:
  struct ReviveQueue {
    Key key;
    QueueCursor cursor;
    /// Of its checkpoints that are pending.
    std::set<store::QueueOffset> open{};
    /// As RocketMQ has it: the last record that is done with.
    store::QueueOffset stored = -1;
  };

  /// A group, a topic, a queue and a pop time.
  using Name = std::tuple<std::string, std::string, std::int32_t, std::int64_t>;

  struct Pending {
    Expiry expiry;
    std::int64_t due_ms = 0;
    ReviveQueue* queue = nullptr;
    store::QueueOffset at = 0;
    /// Ramjet's acknowledgement can come before RocketMQ's checkpoint, and then waits for it.
    bool is_acknowledgement = false;
  };

  using Pendings = std::multimap<Name, Pending>;

  Task<void> run();
  Task<Result<void>> step();
  Task<Result<void>> read_to_end(ReviveQueue& queue);
  void take_in(Checkpoint checkpoint, ReviveQueue& queue, store::QueueOffset at);
  Task<Result<void>> revive_until(std::int64_t time_ms);
  bool has_due_by(std::int64_t time_ms) const;
  void unschedule(Pendings::iterator pending);
  void close(Pendings::iterator pending);

  Catalog& catalog_;
  store::Store& store_;
  ConsumerOffsets& offsets_;
  Redelivery& redelivery_;
  const Horizon horizon_;

  std::int64_t started_ms_ = 0;
  std::deque<ReviveQueue> queues_;
  Pendings pendings_;
  std::map<std::pair<std::int64_t, const Pending*>, Pendings::iterator> by_time_;
  log::Throttle warnings_;
  Condition arrived_;
  Cancellation stopping_;
  Gate running_;
};

}  // namespace ramjet::broker::pop
