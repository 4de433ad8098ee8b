#include "store/store.h"

#include "runtime/cross_core.h"
#include "runtime/expectation.h"
#include "store/parts.h"

namespace ramjet::store {

Store::Store(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Store::~Store() = default;

Task<Result<std::unique_ptr<Store>>> Store::open(Disk& disk, Options options,
                                                 std::function<void()> on_failure,
                                                 TopicsParser parse_topics) {
  auto parts = std::make_unique<Parts>(
      disk, options, [home = this_core(), on_failure] { post_to(home, on_failure); });
  const auto started = co_await call_on(writer_core(), *parts, &Parts::start, parse_topics);
  if (!started) co_return pass_on(started);
  co_return std::unique_ptr<Store>(new Store(std::move(parts)));
}

Task<Result<void>> Store::close() {
  co_return co_await call_on(writer_core(), *parts_, &Parts::stop);
}

Task<Result<void>> Store::close_for_rocketmq() {
  co_return co_await call_on(writer_core(), *parts_, &Parts::stop_for_rocketmq);
}

Task<std::vector<TopicId>> Store::open_topics(std::vector<std::string> names) {
  co_return co_await call_on(writer_core(), *parts_, &Parts::open_topics, std::move(names));
}

Task<void> Store::append(AppendBatch& batch) {
  const Expectation soon(parts_->writer.expected_wait());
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

Task<index::Stretches> Store::take_fresh_keys() {
  co_return co_await call_on(writer_core(), parts_->writer, &Writer::take_fresh_keys);
}

Task<void> Store::end_waits() { co_await call_on(writer_core(), *parts_, &Parts::end_waits); }

Task<void> Store::end_mending() { co_await call_on(writer_core(), parts_->mender, &Mender::end); }

LogOffset Store::log_start() const { return parts_->expiry.log_start(); }

Task<LogOffset> Store::lowest_copied() {
  co_return co_await call_on(writer_core(), parts_->expiry, &Expiry::lowest_copied);
}

Task<Result<void>> Store::expire_below(LogOffset start) {
  co_return co_await call_on(writer_core(), *parts_, &Parts::expire_below, start);
}

Task<void> Store::refuse_sends(std::optional<Error> cause) {
  co_await call_on(writer_core(), parts_->writer, &Writer::refuse_sends, std::move(cause));
}

Task<void> Store::spend_reserve(Error cause) {
  co_await call_on(writer_core(), parts_->reserve, &Reserve::spend, std::move(cause));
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

Task<Result<QueueOffset>> Store::first_offset_from(QueueId queue, LogOffset place) {
  const CoreId owner = owner_of(queue);
  co_return co_await call_on(owner, queues(owner), &QueueShard::first_offset_from, queue, place);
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

bool Store::is_leading() const { return parts_->writer.is_leading(); }
ReplicatedLog& Store::replicated_log() { return parts_->replicated_log; }

QueueShard& Store::queues(CoreId core) { return parts_->queues.of(core); }
LogReader& Store::reader(CoreId core) { return parts_->readers.of(core); }
Disk& Store::disk() { return parts_->disk; }
const Layout& Store::layout() const { return parts_->layout; }

}  // namespace ramjet::store
