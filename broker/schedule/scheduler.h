#pragma once

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "broker/append/progress.h"
#include "broker/catalog/catalog.h"
#include "broker/schedule/releaser.h"
#include "broker/schedule/timer_index.h"
#include "runtime/lazy_saver.h"

namespace ramjet::broker {

/// Releases delayed and timed messages when they are due. It follows the queues that hold them,
/// whose entries carry the due times, and sleeps until the first. It is for the catalog's core.
class Scheduler final : private LazySaver {
 public:
  Scheduler(const Options& options, Catalog& catalog, store::Store& store,
            protocol::Host store_host);

  /// Await start() once the catalog is loaded, and stop() at the end whatever start() yielded.
  Task<Result<void>> start();
  Task<Result<void>> stop();

 private:
  struct Source {
    store::QueueId queue;
    /// Its entries before this are in the index, or released.
    store::QueueOffset indexed_end = 0;
    bool may_have_more = true;
  };

  Task<Result<void>> restore();
  Task<Result<void>> save() override;

  Task<void> run();
  Task<void> wait_for_work();
  Task<Result<void>> step();
  Task<Result<void>> follow(Source& source);
  std::int64_t level_key(std::int32_t index, std::int64_t due_ms) const;
  void note_arrival(std::size_t source);

  const std::vector<Duration>& delay_levels_;
  Catalog& catalog_;
  store::Store& store_;
  Progress progress_;
  TimerIndex index_;
  Releaser releaser_;

  /// The timers' queue, then one for each level that there can be.
  std::vector<Source> sources_;
  /// Still in the index, because the saved state is older than their release.
  absl::flat_hash_set<store::LogOffset> already_released_;

  /// Held during a step, so that a save sees none half done.
  Semaphore stepping_{1};
  Condition arrived_;
  Cancellation stopping_;
  Gate running_;
};

}  // namespace ramjet::broker
