#include "broker/offsets/footprints.h"

#include <algorithm>

namespace ramjet::broker {

void Footprints::note_pull(store::QueueId queue, std::string_view group,
                           std::optional<protocol::ConnectionId> reader, store::QueueOffset end) {
  Footprint& footprint = ensure(queue, group);
  footprint.pulled = end;
  footprint.reader = reader;
}

void Footprints::note_move(store::QueueId queue, std::string_view group) {
  ensure(queue, group).still_since = now();
}

Footprint Footprints::find(store::QueueId queue, std::string_view group) const {
  Footprint footprint;
  if (const auto topic = topics_.find(queue.topic); topic != topics_.end()) {
    const auto queues = topic->second.find(group);
    if (queues != topic->second.end() && queues->second.contains(queue.index)) {
      footprint = queues->second.at(queue.index);
    }
  }
  footprint.still_since =
      watched_since_ ? std::max(footprint.still_since, watched_since_) : std::nullopt;
  return footprint;
}

void Footprints::forget_group(const std::string& group) {
  for (auto& [topic, groups] : topics_) groups.erase(group);
}

Footprint& Footprints::ensure(store::QueueId queue, std::string_view group) {
  auto& groups = topics_[queue.topic];
  const auto found = groups.find(group);
  return (found != groups.end() ? found->second : groups[std::string(group)])[queue.index];
}

}  // namespace ramjet::broker
