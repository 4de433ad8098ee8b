#include "store/offline/queue_audit.h"

#include <algorithm>

#include "store/filler.h"
#include "store/framing.h"
#include "store/holding.h"
#include "store/offline/queue_search.h"
#include "store/options.h"
#include "store/probe.h"
#include "store/queueing.h"

namespace ramjet::store::offline {
namespace {

using protocol::RecordView;

constexpr std::size_t entries_per_comparison = 500'000;

bool points_at(const std::optional<QueueEntry>& entry, const RecordView& record) {
  return entry && entry->log_offset == record.log_offset && !entry->is_void();
}

bool holds(const QueueState* state, QueueOffset offset) {
  return state != nullptr && state->range.min <= offset && offset < state->range.max;
}

Finding::Messages messages_of(const QueueFiles& files, QueueRange offsets) {
  return {files.topic(), files.id().index, offsets};
}

}  // namespace

QueueAudit::QueueAudit(const StoppedStore& store, const Survey& survey, Observer& observer)
    : store_(store), last_run_(store.last_run), survey_(survey), observer_(observer) {
  if (!last_run_.checkpoint) return;
  for (const auto& topic : last_run_.checkpoint->topics) checkpointed_[topic.name] = &topic;
}

Task<bool> QueueAudit::is_credible(const RecordView& record) {
  if (!is_queued(record)) co_return false;
  QueueFiles files(store_.disk, store_.layout, std::string(record.topic), record.queue_id);
  if (const auto entry = co_await entry_at(files, record.queue_offset)) {
    co_return points_at(entry, record);
  }
  co_return !last_run_.checkpoint || record.log_offset >= last_run_.checkpoint->log_end ||
      holds(state_of(record.topic, record.queue_id), record.queue_offset);
}

/// It finds at least the flaws that a rebuild does, or a repair would leave a store that is
/// refused.
Task<std::string_view> QueueAudit::flaw_in_order(const RecordView& record) {
  Queue* const queue = queue_of(record);
  if (queue == nullptr || record.queue_offset == queue->seen.max) co_return {};
  const bool may_skip = last_break_ > queue->last_place && record.queue_offset > queue->seen.max;
  if (queue->has_records()) {
    const LogOffset room = record.log_offset - last_run_.log_start();
    if (record.queue_offset - queue->seen.min > most_records_in(room)) {
      co_return "a record's queue offset is impossibly high";
    }
    if (!may_skip && record.store_time_ms < newest_time_ms_) {
      co_return "a record is older than those before it, and not the next in its queue";
    }
  }
  // RocketMQ can put an entry in another place than its record names.
  if (last_run_.rocketmq) co_return {};
  if (points_at(co_await entry_at(queue->files, queue->seen.max), record)) {
    co_return "a record has another queue offset than its entry";
  }
  if (may_skip || !queue->has_records()) co_return {};
  const auto entry = co_await entry_at(queue->files, record.queue_offset);
  co_return entry && !points_at(entry, record) ? "a record claims another's place in a queue" : "";
}

Task<void> QueueAudit::take(const RecordView& record) {
  newest_time_ms_ = std::max(newest_time_ms_, record.store_time_ms);
  if (is_filler(record)) last_break_ = record.log_offset;
  if (const auto topic = topic_dropped_by(record); !topic.empty()) drop(topic, record.log_offset);
  Queue* const queue = queue_of(record);
  if (queue == nullptr) co_return;

  const QueueOffset offset = record.queue_offset;
  if (offset != queue->seen.max) {
    co_await compare(*queue);
    co_await report_loss(*queue, offset);
    // Of two records that claim an offset, the later has it.
    queue->wrong.max = std::min(queue->wrong.max, offset);
  }
  queue->seen.min = queue->has_records() ? std::min(queue->seen.min, offset) : offset;
  queue->seen.max = std::min(offset, INT64_MAX - 1) + 1;
  queue->last_place = record.log_offset;

  if (!should_have_entry(*queue, record)) co_return;
  static const Options defaults;
  if (queue->due.empty()) queue->due_start = offset;
  queue->due.push_back(entry_of(record, defaults.delay_levels));
  if (++entries_due_ >= entries_per_comparison) co_await compare_all();
}

Task<void> QueueAudit::finish(LogOffset log_end) {
  co_await compare_all();
  for (const auto& [name, topic] : checkpointed_) {
    for (std::int32_t index = 0; index < std::ssize(topic->queues); ++index) {
      if (topic->queues[index].range.max > 0) include(name, index);
    }
  }
  for (const auto& [name, queues] : survey_) {
    for (const auto& [index, surveyed] : queues) include(name, index);
  }

  for (auto& [name, topic] : topics_) {
    for (auto& [index, queue] : topic.queues) {
      if (!queue.is_known() && queue.last_place < topic.dropped_at) continue;
      ++queue_count_;
      QueueOffset end = queue.state != nullptr ? queue.state->range.max : 0;
      if (queue.surveyed != nullptr && queue.surveyed->last) {
        const auto& [offset, entry] = *queue.surveyed->last;
        const bool is_in_log = entry.log_offset > std::max(topic.dropped_at, queue.last_place) &&
                               entry.log_offset < log_end;
        if (is_in_log) end = std::max(end, offset + 1);
      }
      // A decision is no message, but a second entry for one.
      if (name != decision_topic) co_await report_loss(queue, end);
      co_await report_files(queue);
    }
  }
}

const QueueState* QueueAudit::state_of(std::string_view topic, std::int32_t index) const {
  const auto found = checkpointed_.find(topic);
  if (found == checkpointed_.end() || index >= std::ssize(found->second->queues)) return nullptr;
  return &found->second->queues[index];
}

QueueAudit::Queue& QueueAudit::include(std::string_view topic, std::int32_t index) {
  auto named = topics_.find(topic);
  if (named == topics_.end()) named = topics_.emplace(topic, Topic()).first;
  auto& queues = named->second.queues;
  if (const auto found = queues.find(index); found != queues.end()) return found->second;

  Queue queue{.files = {store_.disk, store_.layout, named->first, index},
              .state = state_of(topic, index)};
  if (queue.state != nullptr) queue.seen = {queue.state->range.min, queue.state->range.min};
  if (const auto folder = survey_.find(topic);
      folder != survey_.end() && folder->second.contains(index)) {
    queue.surveyed = &folder->second.at(index);
  }
  return queues.emplace(index, std::move(queue)).first->second;
}

/// Null if the record has none, or its topic is known to have been deleted since.
QueueAudit::Queue* QueueAudit::queue_of(const RecordView& record) {
  if (!is_queued(record)) return nullptr;
  if (last_run_.rocketmq && !survey_.contains(record.topic) &&
      last_run_.rocketmq->omits(record.topic)) {
    return nullptr;
  }
  Queue& queue = include(record.topic, record.queue_id);
  if (queue.surveyed == nullptr || queue.surveyed->birth <= record.log_offset) return &queue;
  topics_.find(record.topic)->second.dropped_at = *queue.surveyed->birth - 1;
  return nullptr;
}

void QueueAudit::drop(std::string_view topic, LogOffset place) {
  topics_[std::string(topic)] = {.dropped_at = place};
  if (last_run_.checkpoint && place >= last_run_.checkpoint->log_end) checkpointed_.erase(topic);
}

/// Ramjet's files count only as far as its checkpoint vouches for them.
bool QueueAudit::should_have_entry(const Queue& queue, const RecordView& record) const {
  if (last_run_.rocketmq) return record.queue_offset < queue_offset_limit;
  return !last_run_.needs_rebuild() && record.log_offset < last_run_.checkpoint->log_end &&
         holds(queue.state, record.queue_offset);
}

Task<void> QueueAudit::compare(Queue& queue) {
  // RocketMQ has other tag codes, and those of the delay levels depend on the configuration.
  const bool with_tags = !last_run_.rocketmq && queue.files.topic() != level_topic;
  const std::vector<QueueEntry> due = std::exchange(queue.due, {});
  const QueueOffset end = queue.due_start + std::ssize(due);
  for (QueueOffset start = queue.due_start; start < end; start = queue.files.file_end(start)) {
    const QueueOffset stop = std::min(end, queue.files.file_end(start));
    const auto bytes = co_await queue.files.read(start, stop);
    for (QueueOffset offset = start; offset < stop; ++offset) {
      const QueueEntry& right = due[offset - queue.due_start];
      QueueEntry found;
      if (bytes) found = decode_entry(bytes->data() + (offset - start) * Layout::queue_entry_bytes);
      const bool is_absent = found == QueueEntry();
      if (!with_tags) found.tag_code = right.tag_code;
      if (found == right) continue;
      if (queue.wrong.min >= queue.wrong.max) {
        queue.wrong.min = offset;
        queue.cause = is_absent ? "entries are missing" : "entries do not match the log";
      }
      queue.wrong.max = offset + 1;
    }
  }
}

Task<void> QueueAudit::compare_all() {
  entries_due_ = 0;
  for (auto& [name, topic] : topics_) {
    for (auto& [index, queue] : topic.queues) co_await compare(queue);
  }
}

/// The queue has no record from its last one up to `end`.
Task<void> QueueAudit::report_loss(Queue& queue, QueueOffset end) {
  if (end <= queue.seen.max) co_return;
  // One record with a damaged topic name is no sign of a queue.
  if (!queue.is_known() && !queue.has_records() && !survey_.empty()) co_return;
  QueueRange lost{queue.seen.max, end};
  const LogOffset log_start = last_run_.log_start();
  const bool knows_min = queue.state != nullptr && last_run_.checkpoint->log_start == log_start;
  if (!queue.has_records() && !knows_min) {
    lost.min = co_await oldest_offset(store_.disk, queue.files, log_start, end);
  }
  lost.min = co_await skip_voids(queue.files, lost);
  if (lost.min == lost.max) co_return;
  const bool follows_damage = last_damage_ > queue.last_place;
  if (!follows_damage && (last_run_.needs_rebuild() || !holds(queue.state, lost.min) ||
                          !co_await is_misfiled(queue, lost.min))) {
    co_return;
  }
  observer_.found({.kind = Finding::Kind::lost_messages,
                   .remedy = Remedy::repair,
                   .messages = messages_of(queue.files, lost),
                   .cause = follows_damage ? "their records are damaged or missing"
                                           : "their records name another topic or queue"});
}

/// No checksum covers a record's topic and queue either.
Task<bool> QueueAudit::is_misfiled(Queue& queue, QueueOffset offset) {
  const auto entry = co_await entry_at(queue.files, offset);
  if (!entry || entry->is_void()) co_return false;
  const auto record = co_await probe_record(store_.disk, store_.layout, entry->log_offset);
  co_return record && *record && (*record)->queue_offset == offset &&
      ((*record)->topic != queue.files.topic() || (*record)->queue_id != queue.files.id().index);
}

/// A broker notices only a file that does not match its checksum.
Task<void> QueueAudit::report_files(Queue& queue) {
  const bool will_be_noticed = last_run_.needs_rebuild() || co_await report_checksums(queue);
  if (queue.wrong.min >= queue.wrong.max) co_return;
  observer_.found({.kind = Finding::Kind::queue,
                   .remedy = will_be_noticed ? Remedy::start : Remedy::repair,
                   .file = queue.files.file_at(queue.wrong.min),
                   .messages = messages_of(queue.files, queue.wrong),
                   .cause = queue.cause});
}

/// Yields whether a file fails. It is reported here unless some of its entries are.
Task<bool> QueueAudit::report_checksums(Queue& queue) {
  if (queue.state == nullptr) co_return false;
  const auto& [range, checksums] = *queue.state;
  QueueFiles& files = queue.files;
  bool any_fails = false;
  QueueOffset start = range.min;
  for (const std::uint32_t checksum : checksums) {
    const QueueRange part{start, std::min(range.max, files.file_end(start))};
    start = part.max;
    if (part.min == part.max) continue;
    const auto found = co_await files.checksum_up_to(part.max);
    if (found == checksum) continue;
    any_fails = true;
    if (std::max(part.min, queue.wrong.min) < std::min(part.max, queue.wrong.max)) continue;
    observer_.found({.kind = Finding::Kind::queue,
                     .remedy = Remedy::start,
                     .file = files.file_at(part.min),
                     .messages = messages_of(files, part),
                     .cause = found ? "the file does not match its checksum"
                                    : "the file is missing, short or unreadable"});
  }
  co_return any_fails;
}

}  // namespace ramjet::store::offline
