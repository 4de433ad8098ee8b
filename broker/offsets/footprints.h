#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/connection.h"
#include "runtime/clock.h"
#include "store/ids.h"

namespace ramjet::broker {

/// What a group has lately done in a queue. It serves only to tell why the group is behind.
struct Footprint {
  /// Where the last pull ended, and who made it.
  store::QueueOffset pulled = 0;
  std::optional<protocol::ConnectionId> reader;
  /// Since when its offset is known not to have moved.
  std::optional<Instant> still_since;
};

/// Those in one core's queues.
class Footprints {
 public:
  /// Call it when the broker becomes a master. A replica cannot tell what has stood still.
  void begin_watching() { watched_since_ = now(); }

  void note_pull(store::QueueId queue, std::string_view group,
                 std::optional<protocol::ConnectionId> reader, store::QueueOffset end);
  void note_move(store::QueueId queue, std::string_view group);
  Footprint find(store::QueueId queue, std::string_view group) const;

  void forget_topic(store::TopicId topic) { topics_.erase(topic); }
  void forget_group(const std::string& group);

 private:
  using Queues = absl::flat_hash_map<std::int32_t, Footprint>;

  Footprint& ensure(store::QueueId queue, std::string_view group);

  absl::flat_hash_map<store::TopicId, std::map<std::string, Queues, std::less<>>> topics_;
  std::optional<Instant> watched_since_;
};

}  // namespace ramjet::broker
