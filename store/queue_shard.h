#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/condition.h"
#include "runtime/file_cache.h"
#include "store/dispatch.h"
#include "store/layout.h"

namespace ramjet::store {

class ConsumeQueue;

/// Which tails to move to their files.
enum class Tails : std::uint8_t { longest, all };

/// The queues that one core owns. They hold only what is as durable as its producer was promised.
class QueueShard {
 public:
  QueueShard(const Layout& layout, FileCache& files) : layout_(layout), files_(files) {}

  /// A queue that was never written, or has been dropped, is empty.
  QueueRange range(QueueId queue) const;

  /// An acknowledgement, and a request that it prompts, can overtake the message's dispatch.
  /// After catch_up(), all that was acknowledged before the call is in range.
  bool is_behind() const { return dispatches_ < announced_.load(std::memory_order_acquire); }
  Task<void> catch_up();
  Task<QueueRange> acknowledged_range(QueueId queue);

  /// Yields up to `count` entries from `start`, which must be in range. Fails if the queue is
  /// dropped meanwhile.
  Task<Result<std::vector<QueueEntry>>> read(QueueId queue, QueueOffset start, std::size_t count);

  /// The same after catch_up(), with no entries for a start that is out of range.
  Task<Result<std::vector<QueueEntry>>> read_acknowledged(QueueId queue, QueueOffset start,
                                                          std::size_t count);

  /// Called once for each queue that a dispatch has added to.
  void on_arrival(std::function<void(QueueId)> listener);

  // The rest is for the store itself.

  /// The writer's core calls it for each dispatch, before it acknowledges any of its messages.
  void announce() { announced_.fetch_add(1, std::memory_order_release); }
  void apply(const Dispatch& dispatch);

  /// Writes entries of records before `log_end`, which must be synced. One call at a time.
  Task<Result<void>> write_tails(LogOffset log_end, Tails which);

  /// Syncs what has been written. One call at a time.
  Task<Result<void>> sync();

 private:
  struct Slot {
    /// Shared with the reads and writes under way, which may outlast a drop.
    std::shared_ptr<ConsumeQueue> queue;
    std::uint64_t last_dispatch = 0;
  };
  struct Chore;

  std::size_t shortest_tail_to_write() const;
  Task<Result<void>> share_out(Chore chore, unsigned workers);
  Task<void> work_on(Chore* chore);

  const Layout& layout_;
  FileCache& files_;
  absl::flat_hash_map<QueueId, Slot> queues_;
  std::uint64_t dispatches_ = 0;
  std::atomic<std::uint64_t> announced_ = 0;
  Condition applied_;
  std::vector<QueueId> grown_;
  std::vector<std::function<void(QueueId)>> arrival_listeners_;
};

}  // namespace ramjet::store
