#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/record.h"
#include "store/offline/findings.h"
#include "store/offline/stopped_store.h"
#include "store/survey.h"

namespace ramjet::store::offline {

/// Follows every queue through a walk of the log. It checks their files against the records, and
/// tells which messages the log's damage has taken. Its memory grows only with the queues' number.
class QueueAudit {
 public:
  QueueAudit(const StoppedStore& store, const Survey& survey, Observer& observer);

  /// Whether to believe a record that a search has found, and that may lie in another's body.
  Task<bool> is_credible(const protocol::RecordView& record);

  /// No checksum covers a record's queue offset, so it is checked against the queue. Empty if the
  /// record may come next.
  Task<std::string_view> flaw_in_order(const protocol::RecordView& record);

  // Call these in the log's order. A break is any flaw, before it is known to be damage.
  Task<void> take(const protocol::RecordView& record);
  void note_break(LogOffset place) { last_break_ = place; }
  void note_damage(LogOffset place) { last_damage_ = place; }

  Task<void> finish(LogOffset log_end);

  /// Of the records so far.
  std::int64_t newest_time_ms() const { return newest_time_ms_; }
  std::size_t queue_count() const { return queue_count_; }

 private:
  struct Queue {
    QueueFiles files;
    /// What the checkpoint and the files say of it, if anything.
    const QueueState* state = nullptr;
    const SurveyedQueue* surveyed = nullptr;

    /// The offsets of its records so far, and the place of the last.
    QueueRange seen;
    LogOffset last_place = -1;

    /// Entries that the files should hold, and that are yet to be compared with them.
    std::vector<QueueEntry> due;
    QueueOffset due_start = 0;
    QueueRange wrong;
    std::string cause;

    bool is_known() const { return state != nullptr || surveyed != nullptr; }
    bool has_records() const { return last_place >= 0; }
  };

  struct Topic {
    std::map<std::int32_t, Queue> queues;
    /// Where it was last dropped, or RocketMQ made it anew. What lies before belongs to no queue.
    LogOffset dropped_at = -1;
  };

  const QueueState* state_of(std::string_view topic, std::int32_t index) const;
  Queue& include(std::string_view topic, std::int32_t index);
  Queue* queue_of(const protocol::RecordView& record);
  void drop(std::string_view topic, LogOffset place);

  bool should_have_entry(const Queue& queue, const protocol::RecordView& record) const;
  Task<void> compare(Queue& queue);
  Task<void> compare_all();
  Task<void> report_loss(Queue& queue, QueueOffset end);
  Task<bool> is_misfiled(Queue& queue, QueueOffset offset);
  Task<void> report_files(Queue& queue);
  Task<bool> report_checksums(Queue& queue);

  const StoppedStore& store_;
  const LastRun& last_run_;
  const Survey& survey_;
  Observer& observer_;
  std::map<std::string_view, const Checkpoint::Topic*> checkpointed_;
  std::map<std::string, Topic, std::less<>> topics_;
  std::size_t queue_count_ = 0;
  std::size_t entries_due_ = 0;
  std::int64_t newest_time_ms_ = 0;
  LogOffset last_damage_ = -1;
  /// The last flaw or filler, after which a queue may skip offsets.
  LogOffset last_break_ = -1;
};

}  // namespace ramjet::store::offline
