#include "store/queues.h"

namespace ramjet::store {
namespace {

Task<void> keep_failure(Task<Result<void>> task, Result<void>* outcome) {
  if (auto done = co_await task; !done) *outcome = std::move(done);
}

}  // namespace

Queues::Queues(Disk& disk, const Layout& layout, PerCore<FileCache>& files)
    : disk_(disk),
      layout_(layout),
      shards_([&](CoreId core) { return QueueShard(layout, files.of(core)); }) {}

void Queues::dispatch(Dispatches dispatches) {
  for (CoreId core = 0; core < dispatches.size(); ++core) {
    if (dispatches[core].empty()) continue;
    shards_.of(core).announce();
    post_to(core,
            [this, dispatch = std::move(dispatches[core])] { shards_.local().apply(dispatch); });
  }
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
  if (done) done = co_await disk_.sync_directory(layout_.queues_directory());
  co_return done;
}

}  // namespace ramjet::store
