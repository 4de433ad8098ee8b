#include "store/store.h"

#include "runtime/cross_core.h"
#include "store/checkpointer.h"
#include "store/commit_log.h"
#include "store/directory.h"
#include "store/queues.h"
#include "store/recovery.h"
#include "store/sequencer.h"
#include "store/writer.h"

namespace ramjet::store {

/// Its methods run on the writer's core.
class Store::Parts {
 public:
  Parts(Disk& its_disk, const Options& options, std::function<void()> on_failure)
      : disk(its_disk),
        layout(options.dir, options.segment_size, options.queue_file_size),
        sequencer(options.delay_levels),
        writer(options, log, sequencer, queues, std::move(on_failure)) {}

  Task<Result<void>> start() {
    auto started = co_await recover_and_start();
    if (!started) co_await release();
    co_return started;
  }

  Task<Result<void>> stop() {
    auto done = co_await checkpointer.stop();
    co_await writer.stop();
    co_await log.close();
    if (done) done = co_await directory.mark_stopped_cleanly();
    co_await release();
    co_return done;
  }

  std::vector<TopicId> open_topics(const std::vector<std::string>& names) {
    std::vector<TopicId> ids;
    ids.reserve(names.size());
    for (const std::string& name : names) ids.push_back(sequencer.open_topic(name));
    return ids;
  }

  Statistics statistics() const { return {log.end(), log.synced_end(), writer.busy_time()}; }

  Disk& disk;
  const Layout layout;
  Directory directory{disk, layout};
  PerCore<FileCache> files{[this](CoreId) { return FileCache(disk); }};
  PerCore<LogReader> readers{[this](CoreId core) { return LogReader(layout, files.of(core)); }};
  Queues queues{disk, layout, files};
  CommitLog log{disk, layout, readers};
  Sequencer sequencer;
  Writer writer;
  Checkpointer checkpointer{disk, layout, log, sequencer, queues, writer};

 private:
  Task<Result<void>> recover_and_start() {
    const auto last_run = co_await directory.claim();
    if (!last_run) co_return pass_on(last_run);
    Recovery recovery(disk, layout, directory, log, sequencer, queues);
    if (auto recovered = co_await recovery.run(*last_run); !recovered) co_return recovered;
    auto synced_mark = co_await disk.open(layout.synced_mark_file(), OpenMode::write);
    if (!synced_mark) co_return pass_on(synced_mark);
    writer.start(std::move(*synced_mark));
    checkpointer.start(last_run->checkpoint.log_end);
    co_return {};
  }

  /// Closing the log calls on every core, so nothing that was posted to one is still on its way.
  Task<void> release() {
    co_await log.close();
    co_await directory.unlock();
  }
};

Store::Store(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Store::~Store() = default;

Task<Result<std::unique_ptr<Store>>> Store::open(Disk& disk, Options options,
                                                 std::function<void()> on_failure) {
  auto parts = std::make_unique<Parts>(
      disk, options, [home = this_core(), on_failure] { post_to(home, on_failure); });
  const auto started = co_await call_on(writer_core(), *parts, &Parts::start);
  if (!started) co_return pass_on(started);
  co_return std::unique_ptr<Store>(new Store(std::move(parts)));
}

Task<Result<void>> Store::close() {
  co_return co_await call_on(writer_core(), *parts_, &Parts::stop);
}

Task<std::vector<TopicId>> Store::open_topics(std::vector<std::string> names) {
  co_return co_await call_on(writer_core(), *parts_, &Parts::open_topics, std::move(names));
}

Task<void> Store::append(AppendBatch& batch) {
  co_await call_on(writer_core(), parts_->writer, &Writer::append, &batch);
}

Task<Result<void>> Store::sync() {
  co_return co_await call_on(writer_core(), parts_->writer, &Writer::sync);
}

Task<Statistics> Store::statistics() {
  co_return co_await call_on(writer_core(), *parts_, &Parts::statistics);
}

LogOffset Store::confirmed_end() const { return parts_->writer.released_end(); }

Task<bool> Store::wait_for_log_past(LogOffset offset, Instant deadline) {
  co_return co_await call_on(writer_core(), parts_->writer, &Writer::wait_for_release_past, offset,
                             deadline);
}

Task<void> Store::end_waits() {
  co_await call_on(writer_core(), parts_->writer, &Writer::end_waits);
}

Task<QueueRange> Store::range_of(QueueId queue) {
  const CoreId owner = owner_of(queue);
  co_return co_await call_on(owner, queues(owner), &QueueShard::acknowledged_range, queue);
}

Task<Result<std::vector<QueueEntry>>> Store::entries_of(QueueId queue, QueueOffset start,
                                                        std::size_t count) {
  const CoreId owner = owner_of(queue);
  co_return co_await call_on(owner, queues(owner), &QueueShard::read_acknowledged, queue, start,
                             count);
}

Task<void> Store::watch(TopicId topic, std::function<void(std::int32_t)> listener) {
  const std::function<void(QueueId)> forward = [topic, listener,
                                                home = this_core()](QueueId queue) {
    if (queue.topic == topic) post_to(home, [listener, queue] { listener(queue.index); });
  };
  for (CoreId core = 0; core < core_count(); ++core) {
    co_await call_on(core, queues(core), &QueueShard::on_arrival, forward);
  }
}

QueueShard& Store::queues(CoreId core) { return parts_->queues.of(core); }
LogReader& Store::reader(CoreId core) { return parts_->readers.of(core); }
Disk& Store::disk() { return parts_->disk; }
const Layout& Store::layout() const { return parts_->layout; }

}  // namespace ramjet::store
