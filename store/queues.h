#pragma once

#include <string>
#include <vector>

#include "runtime/cross_core.h"
#include "store/queue_shard.h"

namespace ramjet::store {

/// Every core's queues, as the writer's core steers them.
class Queues {
 public:
  Queues(Disk& disk, const Layout& layout, PerCore<FileCache>& files);

  QueueShard& of(CoreId core) { return shards_.of(core); }

  /// Makes entries visible to consumers. The calls below see all that was dispatched before them.
  void dispatch(Dispatches dispatches);

  /// The drop of each topic must be synced in the log, and no write may be under way.
  Task<Result<void>> remove_files_of(const std::vector<std::string>& dropped_topics);

  /// The log must be synced up to `log_end`, so that no file ever points at a record that a power
  /// cut may take away.
  Task<Result<void>> write_tails(LogOffset log_end, Tails which);

  /// Makes all writes and removals that have ended survive a power cut.
  Task<Result<void>> sync();

 private:
  template <typename Method, typename... Args>
  Task<Result<void>> on_every_shard(Method method, Args... args);

  Disk& disk_;
  const Layout& layout_;
  PerCore<QueueShard> shards_;
};

}  // namespace ramjet::store
