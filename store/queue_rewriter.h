#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "protocol/record.h"
#include "runtime/clock.h"
#include "store/queue_files.h"

namespace ramjet::store {

/// One queue's files, written anew from its records in log order. Each record's own queue offset is
/// believed: of two that claim one offset the later wins, and an offset that none claims is void.
class QueueRewrite {
 public:
  explicit QueueRewrite(QueueFiles queue_files) : files(std::move(queue_files)) {}

  /// Empty until the first entry.
  QueueRange range() const { return range_; }
  const QueueEntry& last() const { return last_; }

  /// Yields how many entries that adds to those waiting to be written.
  std::size_t put(QueueOffset offset, const QueueEntry& entry);

  /// Voids the offsets up to `end`. With no entry so far, they have all expired instead.
  void extend_to(QueueOffset end);

  /// Starts over, for the next topic with this name.
  void restart();

  bool has_unwritten() const { return !unwritten_.empty(); }
  Task<Result<void>> write();

  /// Writes the rest, and syncs. The range must not end at 0.
  Task<Result<void>> finish();

  QueueFiles files;
  /// Nothing is written from this offset on, and no record counts from this place in the log on.
  QueueOffset limit = INT64_MAX;
  LogOffset reach = INT64_MAX;
  /// Decisions carry no queue offset, and are numbered from this.
  QueueOffset first_decision = 0;

 private:
  struct Run {
    QueueOffset start = 0;
    Buffer entries;
  };

  void void_up_to(QueueOffset end, QueueEntry neighbour);
  void buffer(QueueOffset offset, const QueueEntry& entry);

  QueueRange range_;
  QueueOffset highest_end_ = 0;
  QueueEntry last_;
  std::vector<Run> unwritten_;
};

/// Hands the log's records to the rewrites of the queues that it has been given.
class QueueRewriter {
 public:
  using Topic = std::map<std::int32_t, QueueRewrite>;
  using Topics = std::map<std::string, Topic, std::less<>>;

  QueueRewriter(Disk& disk, const Layout& layout, std::span<const Duration> delay_levels)
      : disk_(disk), layout_(layout), delay_levels_(delay_levels) {}

  /// Yields the queue's rewrite, old or new.
  QueueRewrite& include(std::string_view topic, std::int32_t index);
  QueueRewrite* find(std::string_view topic, std::int32_t index);
  Topics& topics() { return topics_; }
  std::vector<QueueRewrite*> all();

  /// `queue` is the record's own, or null to leave it out.
  void take(const protocol::RecordView& record, QueueRewrite* queue);

  /// Await write() when this says so, to keep memory in bounds.
  bool should_write() const;
  Task<Result<void>> write();

 private:
  Disk& disk_;
  const Layout& layout_;
  const std::span<const Duration> delay_levels_;
  Topics topics_;
  std::size_t unwritten_entries_ = 0;
};

}  // namespace ramjet::store
