#include "store/queues.h"

#include <algorithm>

namespace ramjet::store {
namespace {

Task<void> keep_failure(Task<Result<void>> task, Result<void>* outcome) {
  if (auto done = co_await task; !done) *outcome = std::move(done);
}

}  // namespace

Queues::Queues(Disk& disk, const Layout& layout, PerCore<FileCache>& files, Mender& mender)
    : disk_(disk),
      layout_(layout),
      shards_([&](CoreId core) { return QueueShard(layout, files.of(core), mender); }) {}

void Queues::dispatch(Dispatches dispatches) {
  for (CoreId core = 0; core < dispatches.size(); ++core) {
    if (dispatches[core].empty()) continue;
    shards_.of(core).announce();
    post_to(core,
            [this, dispatch = std::move(dispatches[core])] { shards_.local().apply(dispatch); });
  }
}

Task<QueueRange> Queues::range_of(QueueId queue) {
  co_return co_await shards_.call(owner_of(queue), &QueueShard::range, queue);
}

template <typename Item, typename Method>
Task<std::vector<Item>> Queues::from_every_shard(Method method) {
  std::vector<Item> all;
  for (CoreId core = 0; core < core_count(); ++core) {
    std::ranges::move(co_await shards_.call(core, method), std::back_inserter(all));
  }
  co_return std::move(all);
}

Task<std::vector<SpentQueue>> Queues::spent_queues() {
  co_return co_await from_every_shard<SpentQueue>(&QueueShard::spent_queues);
}

Task<Result<void>> Queues::remove_files_of(const std::vector<std::string>& dropped_topics) {
  for (const std::string& topic : dropped_topics) {
    if (auto removed = co_await disk_.remove(layout_.topic_directory(topic)); !removed) {
      co_return removed;
    }
  }
  co_return {};
}

template <typename Method, typename... Args>
Task<Result<void>> Queues::on_every_shard(Method method, Args... args) {
  Result<void> outcome;
  Gate calls;
  for (CoreId core = 0; core < core_count(); ++core) {
    calls.spawn(keep_failure(shards_.call(core, method, args...), &outcome));
  }
  co_await calls.drain();
  co_return outcome;
}

Task<Result<void>> Queues::write_tails(LogOffset log_end, Tails which) {
  co_return co_await on_every_shard(&QueueShard::write_tails, log_end, which);
}

Task<Result<void>> Queues::sync() {
  auto done = co_await on_every_shard(&QueueShard::sync);
  if (done) done = co_await disk_.make_directories(layout_.queues_directory());
  if (done) done = co_await disk_.sync_directory(layout_.queues_directory());
  co_return done;
}

Task<void> Queues::describe(Checkpoint& checkpoint, const std::vector<TopicId>& topics) {
  // The cores share the checkpoint, so they take turns.
  for (CoreId core = 0; core < core_count(); ++core) {
    co_await shards_.call(core, &QueueShard::describe, &checkpoint, &topics);
  }
}

Task<Result<void>> Queues::expire_below(LogOffset start) {
  co_return co_await on_every_shard(&QueueShard::expire_below, start);
}

Task<Result<void>> Queues::remove_expired_files() {
  co_return co_await on_every_shard(&QueueShard::remove_expired_files);
}

Task<Result<void>> Queues::verify_all() {
  co_return co_await on_every_shard(&QueueShard::verify_all);
}

Task<std::vector<DamagedQueue>> Queues::damaged_queues() {
  co_return co_await from_every_shard<DamagedQueue>(&QueueShard::damaged_queues);
}

Task<Result<void>> Queues::accept_mended(QueueId queue, QueueOffset min) {
  co_return co_await shards_.call(owner_of(queue), &QueueShard::accept_mended, queue, min);
}

Task<Result<void>> Queues::complete_for_rocketmq() {
  auto done = co_await on_every_shard(&QueueShard::complete_for_rocketmq);
  // A mend that was killed may have made a topic's folder anew.
  if (done) done = co_await sync();
  co_return done;
}

}  // namespace ramjet::store
