#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/clock.h"
#include "runtime/disk.h"
#include "store/append_batch.h"
#include "store/index/fresh_keys.h"
#include "store/layout.h"
#include "store/log_reader.h"
#include "store/options.h"
#include "store/queue_shard.h"
#include "store/write_sizes.h"

namespace ramjet::store {

class Parts;
class ReplicatedLog;

struct Statistics {
  LogOffset log_end = 0;
  LogOffset synced_end = 0;
  /// Placing batches and waiting for writes; and of that, only the placing.
  Duration writer_busy_time{};
  Duration writer_own_time{};
  /// Rewritten from the log because their files were damaged. A crash alone damages none.
  std::uint64_t queues_mended = 0;
  WriteSizes write_sizes;
  Latencies sync_times;
};

/// The log and the queues that index it. One core opens, closes and destroys it; any may use it.
class Store {
 public:
  /// Locks the directory and recovers what is in it. `on_failure` runs on this core if the store
  /// can no longer be written; close() then yields the cause. A store of RocketMQ's is taken over;
  /// without `parse_topics`, that brings back the queues of topics that RocketMQ has deleted.
  static Task<Result<std::unique_ptr<Store>>> open(
      Disk& disk, Options options, std::function<void()> on_failure,
      Result<std::vector<std::string>> (*parse_topics)(std::string_view) = nullptr);
  ~Store();

  /// Syncs everything and unlocks. No other call may be under way, or follow.
  Task<Result<void>> close();

  /// The same, but leaves the log and the queues as RocketMQ needs them, and as its very last step
  /// marks the store as RocketMQ's.
  Task<Result<void>> close_for_rocketmq();

  /// Yields each valid name's id, which it keeps until a run drops it.
  Task<std::vector<TopicId>> open_topics(std::vector<std::string> names);

  /// Resumes when each run has its outcome: a stored one is then as durable as Options::flush
  /// says. One core's batches land in the order of its calls.
  Task<void> append(AppendBatch& batch);

  /// Resumes when all that has been appended would survive a power cut.
  Task<Result<void>> sync();

  Task<Statistics> statistics();

  /// The log's files hold whole records up to here, as durable as their producers were promised.
  /// Any thread may ask.
  LogOffset confirmed_end() const;

  /// Resumes when confirmed_end() is past `offset`. Yields false at the deadline, or after
  /// end_waits().
  Task<bool> wait_for_log_past(LogOffset offset, Instant deadline);
  Task<void> end_waits();

  /// Of confirmed records that were appended here. Each is yielded once at most.
  Task<index::Stretches> take_fresh_keys();

  /// Call it when a stop begins. Reads that wait for a damaged queue to be rebuilt then fail.
  Task<void> end_mending();

  /// Where the oldest segment starts. Any thread may ask.
  LogOffset log_start() const;

  /// The lowest offset that a replica has been sent in the last few seconds, or INT64_MAX.
  Task<LogOffset> lowest_copied();

  /// Raises every queue's minimum past the records below `start`, then removes their segments at a
  /// pace that does not disturb sends. `start` is a segment's, below confirmed_end(). One call at a
  /// time. It works on a full disk, and after end_waits() it does not pause.
  Task<Result<void>> expire_below(LogOffset start);

  /// While there is a cause, only essential batches are stored, and the others fail with it.
  Task<void> refuse_sends(std::optional<Error> cause);

  /// Call it when a write to one of the store's files has found the disk full. It frees a reserve,
  /// so that a second try can succeed; sends are then refused until there is space again.
  Task<void> spend_reserve(Error cause);

  // These ask the queue's core, and see all that has been acknowledged.

  Task<QueueRange> range_of(QueueId queue);

  /// Yields up to `count` entries; none if `start` is out of range.
  Task<Result<std::vector<QueueEntry>>> entries_of(QueueId queue, QueueOffset start,
                                                   std::size_t count);

  /// The offset of the queue's first message at or after a place in the log, or else its end.
  Task<Result<QueueOffset>> first_offset_from(QueueId queue, LogOffset place);

  /// From now on, `listener` runs on this core after each arrival in one of the topic's queues.
  Task<void> watch(TopicId topic, std::function<void(std::int32_t index)> listener);

  /// Whether it takes appends. Any thread may ask.
  bool is_leading() const;

  /// Only the writer's core may use it.
  ReplicatedLog& replicated_log();

  /// Only `core` may use what these yield.
  QueueShard& queues(CoreId core);
  LogReader& reader(CoreId core);

  Disk& disk();
  const Layout& layout() const;

 private:
  explicit Store(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace ramjet::store
