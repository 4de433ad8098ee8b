#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <vector>

#include "broker/offsets/consumer_offsets.h"

namespace ramjet::broker {

/// Some of one group's offsets in one topic.
struct ConsumerOffsets::Share {
  store::TopicId topic{};
  protocol::ConsumerOffsets offsets;
};

/// The consumer offsets in one core's queues.
class ConsumerOffsets::Shard {
 public:
  Shard(ConsumerOffsets& whole, CoreId core);

  void commit(const Key& key, store::QueueOffset offset);
  void reset(const Key& key, store::QueueOffset target, ResetMarks::Connections audience);
  std::optional<store::QueueOffset> query(const Key& key);
  std::optional<store::QueueOffset> find(store::QueueId queue, std::string_view group) const;
  void on_reset(std::function<void(const Key&)> listener) { reset_listener_ = std::move(listener); }
  void forget_group(const std::string& group);
  ResetMarks& marks() { return marks_; }
  Footprints& footprints() { return footprints_; }

  void inspect(Place& place);
  void add_readers(std::vector<Reader>* readers, const Reader& like) const;

  /// Takes these in place of all that it has, or only of those in the same queues.
  void replace(std::vector<Share> shares);
  void update(const std::vector<Share>& shares);

  /// Takes those that are ahead, and yields how many.
  std::size_t advance(const std::vector<Share>& shares);

  /// A power cut or a failover may have taken a queue's end away. An offset beyond it would skip
  /// the messages that come next. Yields how many were moved back or dropped.
  Task<std::size_t> clamp();

  /// Has the next change noted again.
  void begin_save() { change_is_noted_ = false; }
  std::vector<protocol::ConsumerOffsets> collect(Instant changed_since) const;

 private:
  struct Progress {
    protocol::ConsumerOffsets offsets;
    Instant changed_at;

    bool operator==(const Progress& other) const { return offsets == other.offsets; }
  };

  Progress& ensure(store::TopicId id, const std::string& topic, const std::string& group);
  /// Yields whether that is a change.
  bool set(Progress& progress, std::int32_t index, store::QueueOffset offset);
  void note_change();

  ConsumerOffsets& whole_;
  CatalogView& view_;
  absl::flat_hash_map<store::TopicId, std::map<std::string, Progress, std::less<>>> topics_;
  /// Has at least each group and topic above, so that a group can be looked up.
  std::set<std::pair<std::string, store::TopicId>> topics_read_;
  ResetMarks marks_;
  Footprints footprints_;
  std::function<void(const Key&)> reset_listener_;
  bool change_is_noted_ = false;
};

}  // namespace ramjet::broker
