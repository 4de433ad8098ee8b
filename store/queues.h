#pragma once

#include <string>
#include <vector>

#include "runtime/cross_core.h"
#include "store/dispatch.h"
#include "store/queue_shard.h"

namespace ramjet::store {

/// Every core's queues, as the writer's core steers them.
class Queues {
 public:
  Queues(Disk& disk, const Layout& layout, PerCore<FileCache>& files, Mender& mender);

  QueueShard& of(CoreId core) { return shards_.of(core); }

  /// Makes entries visible to consumers. The calls below see all that was dispatched before them.
  void dispatch(Dispatches dispatches);

  /// Makes all writes and removals that have ended survive a power cut. One call at a time.
  Task<Result<void>> sync();

  /// Raises each queue's minimum to its first message at or after `start`.
  Task<Result<void>> expire_below(LogOffset start);

  /// Checks the files that have not been read since the start.
  Task<Result<void>> verify_all();

  Task<QueueRange> range_of(QueueId queue);
  Task<std::vector<SpentQueue>> spent_queues();

  /// Hold this for each call below. With one change to the files at a time, those of a dropped
  /// topic are kept apart from those of the next topic with its name.
  Semaphore::Waiter right_to_write() { return writing_.acquire(); }

  /// The drop of each topic must be synced in the log.
  Task<Result<void>> remove_files_of(const std::vector<std::string>& dropped_topics);

  /// The log must be synced up to `log_end`, so that no file ever points at a record that a power
  /// cut may take away.
  Task<Result<void>> write_tails(LogOffset log_end, Tails which);

  /// Completes a checkpoint that has the ends of the queues of `topics`, to which all tails have
  /// just been written.
  Task<void> describe(Checkpoint& checkpoint, const std::vector<TopicId>& topics);

  /// The last checkpoint that was described must have been saved.
  Task<Result<void>> remove_expired_files();

  Task<std::vector<DamagedQueue>> damaged_queues();

  /// Its files have been rewritten, and have nothing before `min`.
  Task<Result<void>> accept_mended(QueueId queue, QueueOffset min);

  /// All tails must have been written.
  Task<Result<void>> complete_for_rocketmq();

 private:
  template <typename Method, typename... Args>
  Task<Result<void>> on_every_shard(Method method, Args... args);
  template <typename Item, typename Method>
  Task<std::vector<Item>> from_every_shard(Method method);

  Disk& disk_;
  const Layout& layout_;
  PerCore<QueueShard> shards_;
  Semaphore writing_{1};
};

}  // namespace ramjet::store
