#include "store/sequencer.h"

namespace ramjet::store {

Sequencer::Sequencer(std::vector<Duration> delay_levels)
    : dispatches_(core_count()), delay_levels_(std::move(delay_levels)) {}

void Sequencer::restore(const Checkpoint& checkpoint) {
  store_time_ms_ = checkpoint.last_store_time_ms;
  for (const Checkpoint::Topic& topic : checkpoint.topics) {
    const TopicId id = open_topic(topic.name);
    topics_.at(id) = topic;
    for (QueueId queue{id, 0}; queue.index < std::ssize(topic.queue_ends); ++queue.index) {
      const QueueOffset end = topic.queue_ends[queue.index];
      if (end > 0) dispatches_[owner_of(queue)].new_queues.push_back({queue, topic.name, end});
    }
  }
}

void Sequencer::describe(Checkpoint& checkpoint) const {
  checkpoint.last_store_time_ms = store_time_ms_;
  for (const auto& [id, topic] : topics_) {
    if (!topic.queue_ends.empty()) checkpoint.topics.push_back(topic);
  }
}

TopicId Sequencer::open_topic(std::string_view name) {
  if (const auto found = ids_.find(name); found != ids_.end()) return found->second;
  const TopicId id{topics_opened_++};
  ids_.emplace(name, id);
  topics_[id].name = name;
  return id;
}

void Sequencer::drop_topic(TopicId topic) {
  auto dropped = topics_.extract(topic);
  if (dropped.empty()) return;
  auto& [name, queue_ends] = dropped.mapped();
  for (QueueId queue{topic, 0}; queue.index < std::ssize(queue_ends); ++queue.index) {
    if (queue_ends[queue.index] > 0) dispatches_[owner_of(queue)].dropped_queues.push_back(queue);
  }
  ids_.erase(name);
  dropped_topics_.push_back(std::move(name));
}

QueueOffset Sequencer::next_offset(QueueId queue) const {
  const std::vector<QueueOffset>& ends = topics_.at(queue.topic).queue_ends;
  return queue.index < std::ssize(ends) ? ends[queue.index] : 0;
}

QueueOffset Sequencer::assign(QueueId queue, QueueEntry entry) {
  if (queue.topic == levels_) {
    const std::size_t level = std::min<std::size_t>(queue.index, delay_levels_.size() - 1);
    entry.tag_code = store_time_ms_ + delay_levels_[level] / 1ms;
  }
  auto& [name, ends] = topics_.at(queue.topic);
  if (queue.index >= std::ssize(ends)) ends.resize(queue.index + 1);
  const QueueOffset offset = ends[queue.index]++;

  Dispatch& dispatch = dispatches_[owner_of(queue)];
  if (offset == 0) dispatch.new_queues.push_back({queue, name});
  dispatch.arrivals.push_back({queue, entry});
  ++entries_assigned_;
  return offset;
}

void Sequencer::decide(Decision decision, LogOffset settled, QueueEntry entry) {
  entry.tag_code = settled;
  assign({decisions_, static_cast<std::int32_t>(decision)}, entry);
}

}  // namespace ramjet::store
