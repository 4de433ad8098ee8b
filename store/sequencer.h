#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/clock.h"
#include "store/checkpoint.h"
#include "store/dispatch.h"
#include "store/holding.h"

namespace ramjet::store {

/// Gives each record its queue offset, in log order, and notes what the queues' owners must be
/// told. The writer feeds it new records and the Replayer stored ones, on the writer's core.
class Sequencer {
 public:
  explicit Sequencer(std::vector<Duration> delay_levels);

  /// Call it first, if at all.
  void restore(const Checkpoint& checkpoint);

  /// Adds the topics with only their queues' ends, and yields their ids.
  std::vector<TopicId> describe(Checkpoint& checkpoint) const;

  /// Yields the id that the name has, or a new one.
  TopicId open_topic(std::string_view name);
  bool is_open(TopicId topic) const { return topics_.contains(topic); }

  /// Empties the topic's queues and retires its id.
  void drop_topic(TopicId topic);

  /// For both, the topic must be open.
  QueueOffset next_offset(QueueId queue) const;
  QueueOffset assign(QueueId queue, QueueEntry entry);

  /// Has the queue go on from the end of `state`, whose files hold the entries of the records
  /// before `reach`. No entry of the queue's may be waiting to be dispatched.
  void reset_queue(QueueId queue, QueueState state, LogOffset reach);

  /// Gives that many offsets to no message. Their entries point at `neighbour`.
  void skip(QueueId queue, QueueOffset count, QueueEntry neighbour);

  /// Notes that the record at `entry` settles the held message at `settled`.
  void decide(Decision decision, LogOffset settled, QueueEntry entry);

  /// Yields `time_ms`, or the latest time so far: a search by time needs it never to step back.
  std::int64_t advance_store_time(std::int64_t time_ms) {
    return store_time_ms_ = std::max(store_time_ms_, time_ms);
  }

  std::int64_t last_store_time_ms() const { return store_time_ms_; }

  /// Since this process started.
  std::uint64_t entries_assigned() const { return entries_assigned_; }

  /// Each yields what has happened since it was last called.
  Dispatches take_dispatches();
  std::vector<std::string> take_dropped_topics() { return std::exchange(dropped_topics_, {}); }
  bool has_dropped_topics() const { return !dropped_topics_.empty(); }

 private:
  struct Topic {
    std::string name;
    /// By queue index: the offset that its next message gets.
    std::vector<QueueOffset> queue_ends;
  };

  absl::flat_hash_map<TopicId, Topic> topics_;
  std::map<std::string, TopicId, std::less<>> ids_;
  std::uint32_t topics_opened_ = 0;
  std::uint64_t entries_assigned_ = 0;
  std::int64_t store_time_ms_ = 0;

  Dispatches dispatches_;
  std::vector<std::string> dropped_topics_;

  const std::vector<Duration> delay_levels_;
  const TopicId levels_ = open_topic(level_topic);
  const TopicId decisions_ = open_topic(decision_topic);
};

}  // namespace ramjet::store
