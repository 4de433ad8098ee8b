#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/condition.h"
#include "runtime/file_cache.h"
#include "runtime/semaphore.h"
#include "store/layout.h"

namespace ramjet::store {

class ConsumeQueue;
class Mender;
struct Checkpoint;
struct Dispatch;

/// A queue whose files should hold `range`: the entries of the records before `reach`.
struct DamagedQueue {
  QueueId id;
  std::string topic;
  QueueRange range;
  LogOffset reach = 0;
};

/// A queue that has had messages, and has none left.
struct SpentQueue {
  std::string topic;
  std::int32_t index = 0;
  QueueOffset end = 0;
};

/// Which tails to move to their files.
enum class Tails : std::uint8_t { longest, all };

/// The queues that one core owns. They hold only what is as durable as its producer was promised.
class QueueShard {
 public:
  QueueShard(const Layout& layout, FileCache& files, Mender& mender)
      : layout_(layout), files_(files), mender_(mender) {}

  /// A queue that was never written, or has been dropped, is empty.
  QueueRange range(QueueId queue) const;

  /// An acknowledgement, and a request that it prompts, can overtake the message's dispatch.
  /// After catch_up(), all that was acknowledged before the call is in range.
  bool is_behind() const { return dispatches_ < announced_.load(std::memory_order_acquire); }
  Task<void> catch_up();
  Task<QueueRange> acknowledged_range(QueueId queue);

  /// Yields up to `count` entries from `start`; none if that is out of range, or expires meanwhile.
  /// It waits while a damaged file is rebuilt, and fails if the queue is dropped meanwhile.
  Task<Result<std::vector<QueueEntry>>> read(QueueId queue, QueueOffset start, std::size_t count);

  /// The same after catch_up().
  Task<Result<std::vector<QueueEntry>>> read_acknowledged(QueueId queue, QueueOffset start,
                                                          std::size_t count);

  /// For an entry that has led to no sound record. Yields whether another read will do better,
  /// because the entry has expired, or because its own file is what has been damaged.
  Task<bool> is_entry_to_blame(QueueId queue, QueueOffset offset);

  /// The offset of the first message at or after a place in the log, or else the queue's end.
  Task<Result<QueueOffset>> first_offset_from(QueueId queue, LogOffset place);

  /// Called once for each queue that a dispatch has added to.
  void on_arrival(std::function<void(QueueId)> listener);

  // The rest is for the store itself: queues.h says what each does.

  /// The writer's core calls it for each dispatch, before it acknowledges any of its messages.
  void announce() { announced_.fetch_add(1, std::memory_order_release); }
  void apply(const Dispatch& dispatch);

  Task<Result<void>> write_tails(LogOffset log_end, Tails which);
  Task<Result<void>> sync();
  Task<void> describe(Checkpoint* checkpoint, const std::vector<TopicId>* topics);
  Task<Result<void>> expire_below(LogOffset start);
  Task<Result<void>> remove_expired_files();
  Task<Result<void>> verify_all();
  std::vector<DamagedQueue> damaged_queues();
  std::vector<SpentQueue> spent_queues() const;
  Task<Result<void>> accept_mended(QueueId queue, QueueOffset min);
  Task<Result<void>> complete_for_rocketmq();

 private:
  /// Shared with the reads and writes under way, which may outlast a drop.
  using Held = std::shared_ptr<ConsumeQueue>;

  struct Slot {
    Held queue;
    std::uint64_t last_dispatch = 0;
  };

  std::size_t shortest_tail_to_write() const;
  template <typename Test>
  std::vector<Held> queues_that(Test is_wanted) const;
  template <typename Method, typename... Args>
  Task<Result<void>> call_each(std::vector<Held> queues, unsigned workers, Method method,
                               Args... args);
  Task<Result<void>> unless_dropped(const ConsumeQueue& queue, Result<void> outcome);

  const Layout& layout_;
  FileCache& files_;
  Mender& mender_;
  Semaphore verifying_{4};
  absl::flat_hash_map<QueueId, Slot> queues_;
  std::uint64_t dispatches_ = 0;
  std::atomic<std::uint64_t> announced_ = 0;
  Condition applied_;
  std::vector<QueueId> grown_;
  std::vector<std::function<void(QueueId)>> arrival_listeners_;
};

}  // namespace ramjet::store
