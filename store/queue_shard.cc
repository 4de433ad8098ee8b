#include "store/queue_shard.h"

#include <algorithm>
#include <optional>

#include "runtime/gate.h"
#include "store/consume_queue.h"

namespace ramjet::store {
namespace {

/// A tail of this many entries is worth a write.
constexpr std::size_t long_tail = 1024;
/// Shorter tails stay in memory until all cores together hold this many entries.
constexpr std::size_t max_short_tail_entries = 500'000;

constexpr unsigned concurrent_writes = 8;
/// Few, because they can occupy the pool threads that the log's writes need.
constexpr unsigned concurrent_syncs = 2;

}  // namespace

/// Queues to write up to a place in the log, or without one to sync.
struct QueueShard::Chore {
  std::optional<LogOffset> log_end;
  std::vector<std::shared_ptr<ConsumeQueue>> queues;
  Result<void> outcome;
};

QueueRange QueueShard::range(QueueId queue) const {
  const auto found = queues_.find(queue);
  return {.max = found != queues_.end() ? found->second.queue->end() : 0};
}

Task<void> QueueShard::catch_up() {
  const std::uint64_t announced = announced_.load(std::memory_order_acquire);
  while (dispatches_ < announced) co_await applied_.wait();
}

Task<QueueRange> QueueShard::acknowledged_range(QueueId queue) {
  co_await catch_up();
  co_return range(queue);
}

Task<Result<std::vector<QueueEntry>>> QueueShard::read(QueueId queue, QueueOffset start,
                                                       std::size_t count) {
  if (const auto found = queues_.find(queue); found != queues_.end()) {
    const std::shared_ptr<ConsumeQueue> held = found->second.queue;
    const QueueOffset stop = std::min(held->end(), start + static_cast<QueueOffset>(count));
    auto entries = co_await held->read(start, stop);
    if (queues_.contains(queue)) co_return std::move(entries);
  }
  co_return fail(std::errc::identifier_removed, "the topic has been deleted");
}

Task<Result<std::vector<QueueEntry>>> QueueShard::read_acknowledged(QueueId queue,
                                                                    QueueOffset start,
                                                                    std::size_t count) {
  const auto [min, max] = co_await acknowledged_range(queue);
  if (start < min || start >= max) co_return std::vector<QueueEntry>();
  co_return co_await read(queue, start, count);
}

void QueueShard::on_arrival(std::function<void(QueueId)> listener) {
  arrival_listeners_.push_back(std::move(listener));
}

void QueueShard::apply(const Dispatch& dispatch) {
  for (const auto& [id, topic, end] : dispatch.new_queues) {
    queues_[id].queue =
        std::make_shared<ConsumeQueue>(files_, id, layout_.topic_directory(topic), end);
  }

  ++dispatches_;
  applied_.notify_all();
  grown_.clear();
  for (const auto& [id, entry] : dispatch.arrivals) {
    Slot& slot = queues_.at(id);
    slot.queue->append(entry);
    if (std::exchange(slot.last_dispatch, dispatches_) != dispatches_) grown_.push_back(id);
  }

  for (const QueueId id : dispatch.dropped_queues) {
    queues_.erase(id);
    files_.forget(id.number());
  }
  for (const auto& listener : arrival_listeners_) std::ranges::for_each(grown_, std::ref(listener));
}

Task<Result<void>> QueueShard::write_tails(LogOffset log_end, Tails which) {
  const std::size_t shortest = which == Tails::all ? 1 : shortest_tail_to_write();
  Chore chore{.log_end = log_end};
  for (const auto& [id, slot] : queues_) {
    if (slot.queue->unwritten_entries() >= shortest) chore.queues.push_back(slot.queue);
  }
  co_return co_await share_out(std::move(chore), concurrent_writes);
}

Task<Result<void>> QueueShard::sync() {
  Chore chore;
  for (const auto& [id, slot] : queues_) {
    if (!slot.queue->is_synced()) chore.queues.push_back(slot.queue);
  }
  co_return co_await share_out(std::move(chore), concurrent_syncs);
}

/// Under pressure, the tails of more than average length go: the most memory for each write.
std::size_t QueueShard::shortest_tail_to_write() const {
  std::size_t entries = 0;
  std::size_t tails = 0;
  for (const auto& [id, slot] : queues_) {
    const std::size_t length = slot.queue->unwritten_entries();
    if (length == 0 || length >= long_tail) continue;
    entries += length;
    tails += 1;
  }
  return entries > max_short_tail_entries / core_count() ? entries / tails : long_tail;
}

Task<Result<void>> QueueShard::share_out(Chore chore, unsigned workers) {
  Gate working;
  for (unsigned i = 0; i < workers; ++i) working.spawn(work_on(&chore));
  co_await working.drain();
  co_return chore.outcome;
}

Task<void> QueueShard::work_on(Chore* chore) {
  while (chore->outcome && !chore->queues.empty()) {
    const std::shared_ptr<ConsumeQueue> queue = std::move(chore->queues.back());
    chore->queues.pop_back();
    Result<void> done;
    if (chore->log_end) {
      done = co_await queue->write_tail(*chore->log_end);
    } else {
      done = co_await queue->sync();
    }
    // A dropped queue's files may vanish at any moment, and no longer matter.
    if (!done) co_await catch_up();
    if (!done && queues_.contains(queue->id())) chore->outcome = std::move(done);
  }
}

}  // namespace ramjet::store
