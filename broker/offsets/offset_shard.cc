#include "broker/offsets/offset_shard.h"

namespace ramjet::broker {

using store::QueueOffset;

ConsumerOffsets::Shard::Shard(ConsumerOffsets& whole, CoreId core)
    : whole_(whole), view_(whole.catalog_.view(core)) {
  view_.on_topic_deleted([this](store::TopicId topic) {
    marks_.forget_topic(topic);
    footprints_.forget_topic(topic);
    const auto gone = topics_.extract(topic);
    if (gone.empty()) return;
    for (const auto& [group, progress] : gone.mapped()) topics_read_.erase({group, topic});
    note_change();
  });
}

void ConsumerOffsets::Shard::commit(const Key& key, QueueOffset offset) {
  if (!view_.is_current(key.topic, key.queue.topic)) return;
  if (marks_.blocks_commits(key.queue, key.group)) return;
  if (set(ensure(key.queue.topic, key.topic, key.group), key.queue.index, offset)) {
    footprints_.note_move(key.queue, key.group);
  }
}

void ConsumerOffsets::Shard::reset(const Key& key, QueueOffset target,
                                   ResetMarks::Connections audience) {
  if (!view_.is_current(key.topic, key.queue.topic)) return;
  if (view_.find_group(key.group) == nullptr) return;
  set(ensure(key.queue.topic, key.topic, key.group), key.queue.index, target);
  footprints_.note_move(key.queue, key.group);
  footprints_.note_pull(key.queue, key.group, footprints_.find(key.queue, key.group).reader,
                        target);
  marks_.put(key.queue, key.group, target, std::move(audience));
  if (reset_listener_) reset_listener_(key);
}

std::optional<QueueOffset> ConsumerOffsets::Shard::query(const Key& key) {
  marks_.note_query(key.queue, key.group);
  return find(key.queue, key.group);
}

void ConsumerOffsets::Shard::inspect(Place& place) {
  place.offset = find(place.queue, place.group);
  place.footprint = footprints_.find(place.queue, place.group);
}

void ConsumerOffsets::Shard::add_readers(std::vector<Reader>* readers, const Reader& like) const {
  const auto add_from = [&](const auto& groups) {
    auto [next, end] = like.group.empty() ? std::pair(groups.begin(), groups.end())
                                          : groups.equal_range(like.group);
    for (; next != end; ++next) readers->push_back({next->first, next->second.offsets.topic});
  };
  if (like.topic.empty() && like.group.empty()) {
    for (const auto& [topic, groups] : topics_) add_from(groups);
  } else if (like.topic.empty()) {
    for (auto next = topics_read_.lower_bound({like.group, {}});
         next != topics_read_.end() && next->first == like.group; ++next) {
      if (topics_.contains(next->second)) add_from(topics_.at(next->second));
    }
  } else if (const Topic* topic = view_.find_topic(like.topic)) {
    if (topics_.contains(topic->id)) add_from(topics_.at(topic->id));
  }
}

void ConsumerOffsets::Shard::forget_group(const std::string& group) {
  marks_.forget_group(group);
  footprints_.forget_group(group);
  for (auto& [topic, groups] : topics_) {
    if (groups.erase(group) == 0) continue;
    topics_read_.erase({group, topic});
    note_change();
  }
}

void ConsumerOffsets::Shard::replace(std::vector<Share> shares) {
  const auto before = std::exchange(topics_, {});
  topics_read_.clear();
  const Instant time = now();
  for (auto& [topic, offsets] : shares) {
    topics_read_.emplace(offsets.group, topic);
    Progress& progress = topics_[topic][offsets.group];
    progress = {std::move(offsets), time};
  }
  if (topics_ != before) note_change();
}

void ConsumerOffsets::Shard::update(const std::vector<Share>& shares) {
  for (const auto& [topic, offsets] : shares) {
    if (!view_.is_current(offsets.topic, topic)) continue;
    Progress& progress = ensure(topic, offsets.topic, offsets.group);
    for (const auto& [index, offset] : offsets.by_queue) set(progress, index, offset);
  }
}

std::size_t ConsumerOffsets::Shard::advance(const std::vector<Share>& shares) {
  std::size_t advanced = 0;
  for (const auto& [topic, offsets] : shares) {
    Progress& progress = ensure(topic, offsets.topic, offsets.group);
    for (const auto& [index, offset] : offsets.by_queue) {
      const auto own = progress.offsets.by_queue.find(index);
      if (own != progress.offsets.by_queue.end() && own->second >= offset) continue;
      set(progress, index, offset);
      ++advanced;
    }
  }
  return advanced;
}

Task<std::size_t> ConsumerOffsets::Shard::clamp() {
  store::QueueShard& queues = whole_.store_.queues(this_core());
  co_await queues.catch_up();
  std::size_t changed = 0;
  for (auto& [topic, groups] : topics_) {
    for (auto& [group, progress] : groups) {
      const bool is_known = view_.is_current(progress.offsets.topic, topic);
      auto& by_queue = progress.offsets.by_queue;
      for (auto next = by_queue.begin(); next != by_queue.end();) {
        const QueueOffset end = queues.range({topic, next->first}).max;
        // Messages can outlast their topic's place in RocketMQ's files, and it may be created
        // again.
        const bool is_deleted = end == 0 && !is_known;
        changed += is_deleted || next->second > end ? 1 : 0;
        set(progress, next->first, std::min(next->second, end));
        next = is_deleted ? by_queue.erase(next) : std::next(next);
      }
    }
    std::erase_if(groups, [](const auto& entry) { return entry.second.offsets.by_queue.empty(); });
  }
  co_return changed;
}

std::vector<protocol::ConsumerOffsets> ConsumerOffsets::Shard::collect(
    Instant changed_since) const {
  std::vector<protocol::ConsumerOffsets> all;
  for (const auto& [topic, groups] : topics_) {
    for (const auto& [group, progress] : groups) {
      if (progress.changed_at >= changed_since) all.push_back(progress.offsets);
    }
  }
  return all;
}

std::optional<QueueOffset> ConsumerOffsets::Shard::find(store::QueueId queue,
                                                        std::string_view group) const {
  const auto groups = topics_.find(queue.topic);
  if (groups == topics_.end()) return std::nullopt;
  const auto progress = groups->second.find(group);
  if (progress == groups->second.end()) return std::nullopt;
  const auto& by_queue = progress->second.offsets.by_queue;
  const auto found = by_queue.find(queue.index);
  if (found == by_queue.end() || found->second < 0) return std::nullopt;
  return found->second;
}

ConsumerOffsets::Shard::Progress& ConsumerOffsets::Shard::ensure(store::TopicId id,
                                                                 const std::string& topic,
                                                                 const std::string& group) {
  const auto [found, is_new] = topics_[id].try_emplace(group);
  if (is_new) {
    found->second.offsets = {.topic = topic, .group = group};
    topics_read_.emplace(group, id);
  }
  return found->second;
}

bool ConsumerOffsets::Shard::set(Progress& progress, std::int32_t index, QueueOffset offset) {
  QueueOffset& stored = progress.offsets.by_queue.try_emplace(index, -1).first->second;
  if (std::exchange(stored, offset) == offset) return false;
  progress.changed_at = now();
  note_change();
  return true;
}

void ConsumerOffsets::Shard::note_change() {
  if (std::exchange(change_is_noted_, true)) return;
  post_to(catalog_core, [this] { whole_.note_change(); });
}

}  // namespace ramjet::broker
