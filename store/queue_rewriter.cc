#include "store/queue_rewriter.h"

#include <algorithm>

#include "store/chores.h"
#include "store/holding.h"
#include "store/queueing.h"

namespace ramjet::store {
namespace {

constexpr std::size_t entries_per_write = 1'000'000;

}  // namespace

std::size_t QueueRewrite::put(QueueOffset offset, const QueueEntry& entry) {
  const QueueOffset end_before = highest_end_;
  if (highest_end_ == 0) range_.min = highest_end_ = offset;
  void_up_to(offset, entry);
  buffer(offset, entry);
  range_ = {std::min(range_.min, offset), offset + 1};
  highest_end_ = std::max(highest_end_, range_.max);
  last_ = entry;
  return end_before == 0 ? 1 : std::max<QueueOffset>(1, highest_end_ - end_before);
}

void QueueRewrite::extend_to(QueueOffset end) {
  if (end <= range_.max) return;
  if (highest_end_ == 0) range_.min = highest_end_ = end;
  highest_end_ = std::min(highest_end_, std::max(range_.max, range_.min));
  void_up_to(end, last_);
  range_.max = end;
}

void QueueRewrite::restart() {
  range_ = {};
  highest_end_ = 0;
  last_ = {};
  unwritten_.clear();
}

/// A void entry points at a neighbour's record, which keeps searches by time and place in order.
void QueueRewrite::void_up_to(QueueOffset end, QueueEntry neighbour) {
  neighbour.tag_code = QueueEntry::void_tag_code;
  for (; highest_end_ < std::min(end, limit); ++highest_end_) buffer(highest_end_, neighbour);
}

void QueueRewrite::buffer(QueueOffset offset, const QueueEntry& entry) {
  if (offset < 0 || offset >= limit) return;
  const bool continues_run =
      !unwritten_.empty() && offset != files.file_start(offset) &&
      offset == unwritten_.back().start +
                    std::ssize(unwritten_.back().entries) / Layout::queue_entry_bytes;
  if (!continues_run) unwritten_.push_back({.start = offset});
  encode_entry(unwritten_.back().entries, entry);
}

Task<Result<void>> QueueRewrite::write() {
  for (const auto& [start, entries] : std::exchange(unwritten_, {})) {
    if (auto done = co_await files.write(start, entries.view(), true); !done) co_return done;
  }
  co_return {};
}

Task<Result<void>> QueueRewrite::finish() {
  range_.max = std::min(range_.max, limit);
  const QueueOffset first = std::min(range_.min, range_.max - 1);
  auto done = co_await write();
  if (done && range_.min == range_.max) done = co_await files.mark_expired(first);
  if (done) done = co_await files.sync(first, range_.max, true);
  co_return done;
}

QueueRewrite& QueueRewriter::include(std::string_view topic, std::int32_t index) {
  if (QueueRewrite* found = find(topic, index)) return *found;
  const std::string name(topic);
  return topics_[name].try_emplace(index, QueueFiles(disk_, layout_, name, index)).first->second;
}

QueueRewrite* QueueRewriter::find(std::string_view topic, std::int32_t index) {
  const auto queues = topics_.find(topic);
  if (queues == topics_.end()) return nullptr;
  const auto queue = queues->second.find(index);
  return queue != queues->second.end() ? &queue->second : nullptr;
}

std::vector<QueueRewrite*> QueueRewriter::all() {
  std::vector<QueueRewrite*> rewrites;
  for (auto& [name, queues] : topics_) {
    for (auto& [index, queue] : queues) rewrites.push_back(&queue);
  }
  return rewrites;
}

void QueueRewriter::take(const protocol::RecordView& record, QueueRewrite* queue) {
  if (!is_queued(record)) return;
  if (queue != nullptr && record.log_offset < queue->reach) {
    unwritten_entries_ += queue->put(record.queue_offset, entry_of(record, delay_levels_));
  }

  if (record.prepared_transaction_offset != 0) {
    QueueRewrite* decisions =
        find(decision_topic, static_cast<std::int32_t>(decision_of(record.topic, record.sys_flag)));
    if (decisions != nullptr && record.log_offset < decisions->reach) {
      unwritten_entries_ +=
          decisions->put(std::max(decisions->first_decision, decisions->range().max),
                         {record.log_offset, static_cast<std::int32_t>(record.bytes.size()),
                          record.prepared_transaction_offset});
    }
  }

  const std::string_view dropped = topic_dropped_by(record);
  if (const auto topic = dropped.empty() ? topics_.end() : topics_.find(dropped);
      topic != topics_.end()) {
    for (auto& [index, rewrite] : topic->second) {
      if (record.log_offset < rewrite.reach) rewrite.restart();
    }
  }
}

bool QueueRewriter::should_write() const { return unwritten_entries_ >= entries_per_write; }

Task<Result<void>> QueueRewriter::write() {
  unwritten_entries_ = 0;
  std::vector<QueueRewrite*> rewrites = all();
  std::erase_if(rewrites, std::not_fn(&QueueRewrite::has_unwritten));
  co_return co_await work_through(
      std::move(rewrites), concurrent_writes,
      [](QueueRewrite* queue) -> Task<Result<void>> { co_return co_await queue->write(); });
}

}  // namespace ramjet::store
