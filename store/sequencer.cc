#include "store/sequencer.h"

namespace ramjet::store {
namespace {

constexpr std::size_t max_kept_arrivals = 8192;

}  // namespace

Sequencer::Sequencer(std::vector<Duration> delay_levels)
    : dispatches_(core_count()), delay_levels_(std::move(delay_levels)) {}

void Sequencer::restore(const Checkpoint& checkpoint) {
  store_time_ms_ = checkpoint.last_store_time_ms;
  for (const auto& [name, states] : checkpoint.topics) {
    QueueId queue{open_topic(name), 0};
    std::vector<QueueOffset>& ends = topics_.at(queue.topic).queue_ends;
    for (const QueueState& state : states) {
      ends.push_back(state.range.max);
      if (state.range.max > 0)
        dispatches_[owner_of(queue)].new_queues.push_back({queue, name, state, checkpoint.log_end});
      ++queue.index;
    }
  }
}

std::vector<TopicId> Sequencer::describe(Checkpoint& checkpoint) const {
  checkpoint.last_store_time_ms = store_time_ms_;
  std::vector<TopicId> described;
  for (const auto& [name, id] : ids_) {
    const std::vector<QueueOffset>& ends = topics_.at(id).queue_ends;
    if (ends.empty()) continue;
    described.push_back(id);
    std::vector<QueueState>& states =
        checkpoint.topics.emplace_back(Checkpoint::Topic{.name = name}).queues;
    states.reserve(ends.size());
    for (const QueueOffset end : ends) states.push_back({.range = {.max = end}});
  }
  return described;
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
  if (queue.topic == levels_ && !entry.is_void())
    entry.tag_code = level_due_ms(delay_levels_, queue.index, store_time_ms_);
  auto& [name, ends] = topics_.at(queue.topic);
  if (queue.index >= std::ssize(ends)) ends.resize(queue.index + 1);
  const QueueOffset offset = ends[queue.index]++;

  Dispatch& dispatch = dispatches_[owner_of(queue)];
  if (offset == 0) dispatch.new_queues.push_back({.queue = queue, .topic = name});
  dispatch.arrivals.push_back({queue, entry});
  ++entries_assigned_;
  return offset;
}

Dispatches Sequencer::take_dispatches() {
  // Copied, so that the next arrivals find room, and these take one allocation.
  Dispatches taken(dispatches_.size());
  for (std::size_t core = 0; core < taken.size(); ++core) {
    auto& [new_queues, arrivals, dropped_queues] = dispatches_[core];
    const bool is_huge = arrivals.capacity() > max_kept_arrivals;
    taken[core] = {std::exchange(new_queues, {}), is_huge ? std::exchange(arrivals, {}) : arrivals,
                   std::exchange(dropped_queues, {})};
    arrivals.clear();
  }
  return taken;
}

void Sequencer::reset_queue(QueueId queue, QueueState state, LogOffset reach) {
  auto& [name, ends] = topics_.at(queue.topic);
  if (queue.index >= std::ssize(ends)) ends.resize(queue.index + 1);
  ends[queue.index] = state.range.max;
  dispatches_[owner_of(queue)].new_queues.push_back({queue, name, std::move(state), reach});
}

void Sequencer::skip(QueueId queue, QueueOffset count, QueueEntry neighbour) {
  neighbour.tag_code = QueueEntry::void_tag_code;
  for (QueueOffset i = 0; i < count; ++i) assign(queue, neighbour);
}

void Sequencer::decide(Decision decision, LogOffset settled, QueueEntry entry) {
  entry.tag_code = settled;
  assign({decisions_, static_cast<std::int32_t>(decision)}, entry);
}

}  // namespace ramjet::store
