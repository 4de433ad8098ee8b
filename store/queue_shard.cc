#include "store/queue_shard.h"

#include <algorithm>

#include "runtime/cross_core.h"
#include "store/checkpoint.h"
#include "store/chores.h"
#include "store/consume_queue.h"
#include "store/dispatch.h"
#include "store/mender.h"

namespace ramjet::store {
namespace {

/// A tail of this many entries is worth a write.
constexpr std::size_t long_tail = 1024;
/// Shorter tails stay in memory until all cores together hold this many entries.
constexpr std::size_t max_short_tail_entries = 500'000;

/// About a page of a file.
constexpr QueueOffset entries_per_probe = 200;
constexpr std::size_t queues_per_turn = 2048;

Failure dropped() { return fail(std::errc::identifier_removed, "the topic has been deleted"); }

}  // namespace

QueueRange QueueShard::range(QueueId queue) const {
  const auto found = queues_.find(queue);
  return found != queues_.end() ? found->second.queue->range() : QueueRange();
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
  const auto found = queues_.find(queue);
  if (found == queues_.end()) co_return std::vector<QueueEntry>();
  const Held held = found->second.queue;

  for (bool is_retry = false;; is_retry = true) {
    const auto [min, max] = held->range();
    if (start < min || start >= max) co_return std::vector<QueueEntry>();
    auto entries =
        co_await held->read(start, std::min(max, start + static_cast<QueueOffset>(count)));
    if (!entries) co_await catch_up();
    if (!queues_.contains(queue)) co_return dropped();
    if (start < held->range().min) co_return std::vector<QueueEntry>();
    if (entries || is_retry || !held->is_damaged()) co_return std::move(entries);
    const auto mended = co_await call_on(writer_core(), mender_, &Mender::mend);
    if (!mended) co_return pass_on(mended, "cannot rebuild a damaged queue");
  }
}

Task<Result<std::vector<QueueEntry>>> QueueShard::read_acknowledged(QueueId queue,
                                                                    QueueOffset start,
                                                                    std::size_t count) {
  co_await catch_up();
  co_return co_await read(queue, start, count);
}

Task<bool> QueueShard::is_entry_to_blame(QueueId queue, QueueOffset offset) {
  const auto found = queues_.find(queue);
  if (found == queues_.end()) co_return false;
  const Held held = found->second.queue;
  co_return co_await held->verify_again(offset) || offset < held->range().min;
}

/// The answer is usually near the minimum, so the first probe is there.
Task<Result<QueueOffset>> QueueShard::first_offset_from(QueueId queue, LogOffset place) {
  auto [low, high] = co_await acknowledged_range(queue);
  for (QueueOffset probe = low; low < high;
       probe = low + std::max<QueueOffset>(0, high - low - entries_per_probe) / 2) {
    const auto entries = co_await read(queue, probe, std::min(entries_per_probe, high - probe));
    if (!entries) co_return pass_on(entries);
    if (!queues_.contains(queue)) co_return dropped();
    const auto before =
        std::ranges::lower_bound(*entries, place, {}, &QueueEntry::log_offset) - entries->begin();
    if (before < std::ssize(*entries)) high = probe + before;
    if (before > 0) low = probe + before;
    low = std::max(low, range(queue).min);
  }
  co_return low;
}

void QueueShard::on_arrival(std::function<void(QueueId)> listener) {
  arrival_listeners_.push_back(std::move(listener));
}

void QueueShard::apply(const Dispatch& dispatch) {
  for (const auto& [id, topic, state, reach] : dispatch.new_queues) {
    queues_[id].queue = std::make_shared<ConsumeQueue>(QueueFiles(files_, layout_, topic, id),
                                                       state, reach, verifying_);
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

/// In the order of their ids, so that a simulated run can be repeated.
template <typename Test>
std::vector<QueueShard::Held> QueueShard::queues_that(Test is_wanted) const {
  std::vector<Held> wanted;
  for (const auto& [id, slot] : queues_) {
    if (std::invoke(is_wanted, *slot.queue)) wanted.push_back(slot.queue);
  }
  std::ranges::sort(wanted, {}, [](const Held& queue) { return queue->id().number(); });
  return wanted;
}

template <typename Method, typename... Args>
Task<Result<void>> QueueShard::call_each(std::vector<Held> queues, unsigned workers, Method method,
                                         Args... args) {
  const auto call = [](const Held& queue, QueueShard& shard, Method its_method,
                       Args... its_args) -> Task<Result<void>> {
    co_return co_await shard.unless_dropped(*queue, co_await (*queue.*its_method)(its_args...));
  };
  co_return co_await work_through(std::move(queues), workers, call, *this, method, args...);
}

/// A dropped queue's files may vanish at any moment, and no longer matter.
Task<Result<void>> QueueShard::unless_dropped(const ConsumeQueue& queue, Result<void> outcome) {
  if (!outcome) co_await catch_up();
  co_return queues_.contains(queue.id()) ? outcome : Result<void>();
}

Task<Result<void>> QueueShard::write_tails(LogOffset log_end, Tails which) {
  const std::size_t shortest = which == Tails::all ? 1 : shortest_tail_to_write();
  const auto is_long = [&](const ConsumeQueue& queue) {
    return queue.unwritten_entries() >= shortest;
  };
  co_return co_await call_each(queues_that(is_long), concurrent_writes, &ConsumeQueue::write_tail,
                               log_end);
}

Task<Result<void>> QueueShard::sync() {
  co_return co_await call_each(queues_that(std::not_fn(&ConsumeQueue::is_synced)), concurrent_syncs,
                               &ConsumeQueue::sync);
}

Task<void> QueueShard::describe(Checkpoint* checkpoint, const std::vector<TopicId>* topics) {
  std::size_t described = 0;
  for (std::size_t topic = 0; topic < topics->size(); ++topic) {
    std::vector<QueueState>& states = checkpoint->topics[topic].queues;
    for (QueueId id{(*topics)[topic], 0}; id.index < std::ssize(states); ++id.index) {
      if (owner_of(id) != this_core()) continue;
      QueueState& state = states[id.index];
      if (const auto found = queues_.find(id); found != queues_.end() && state.range.max > 0) {
        RAMJET_ASSERT(found->second.queue->written_range().max == state.range.max);
        state = found->second.queue->describe();
      } else {
        // Empty, or dropped since. Replay needs its end, and then drops it again.
        state.range.min = state.range.max;
        state.checksums.resize(file_count(state.range, layout_.entries_per_queue_file()));
      }
      if (++described % queues_per_turn == 0) co_await next_turn();
    }
  }
}

Task<Result<void>> QueueShard::expire_below(LogOffset start) {
  co_await catch_up();
  const auto is_old = [&](const ConsumeQueue& queue) { return queue.may_start_before(start); };
  const auto raise_min = [](const Held& queue, QueueShard& shard,
                            LogOffset place) -> Task<Result<void>> {
    const auto min = co_await shard.first_offset_from(queue->id(), place);
    if (!min) co_return co_await shard.unless_dropped(*queue, pass_on(min));
    queue->raise_min(*min, place);
    // A search of a tail in memory never waits, and there may be very many.
    co_await next_turn();
    co_return {};
  };
  co_return co_await work_through(queues_that(is_old), concurrent_reads, raise_min, *this, start);
}

Task<Result<void>> QueueShard::remove_expired_files() {
  co_return co_await call_each(queues_that(&ConsumeQueue::has_expired_files), 1,
                               &ConsumeQueue::remove_expired_files);
}

Task<Result<void>> QueueShard::verify_all() {
  co_return co_await call_each(queues_that(std::not_fn(&ConsumeQueue::is_verified)),
                               concurrent_reads, &ConsumeQueue::verify_all);
}

std::vector<DamagedQueue> QueueShard::damaged_queues() {
  std::vector<DamagedQueue> damaged;
  for (const Held& queue : queues_that(&ConsumeQueue::is_damaged)) {
    // A file that is still open may no longer be the one that has its name.
    files_.forget(queue->id().number());
    damaged.push_back({queue->id(), queue->topic(), queue->written_range(), queue->reach()});
  }
  return damaged;
}

std::vector<SpentQueue> QueueShard::spent_queues() const {
  const auto is_spent = [](const ConsumeQueue& queue) {
    return queue.range().min == queue.range().max;
  };
  std::vector<SpentQueue> spent;
  for (const Held& queue : queues_that(is_spent)) {
    spent.push_back({queue->topic(), queue->id().index, queue->range().max});
  }
  return spent;
}

Task<Result<void>> QueueShard::accept_mended(QueueId queue, QueueOffset min) {
  const auto found = queues_.find(queue);
  if (found == queues_.end()) co_return {};
  const Held held = found->second.queue;
  co_return co_await held->accept_mended(min);
}

Task<Result<void>> QueueShard::complete_for_rocketmq() {
  const auto all = [](const ConsumeQueue&) { return true; };
  co_return co_await call_each(queues_that(all), concurrent_writes,
                               &ConsumeQueue::complete_for_rocketmq);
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

}  // namespace ramjet::store
