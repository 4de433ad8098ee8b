#include "store/mender.h"

#include <algorithm>

#include "runtime/log.h"
#include "store/chores.h"
#include "store/expiry.h"
#include "store/log_scanner.h"
#include "store/queue_rewriter.h"
#include "store/queues.h"
#include "store/record_check.h"
#include "store/sequencer.h"
#include "store/writer.h"

namespace ramjet::store {
namespace {

/// Decisions are numbered by counting, from the queue's minimum. If segments have gone that the
/// minimum does not know of, the count shows it. Yields whether that takes another scan.
bool renumber_decisions(QueueRewriter& rewriter) {
  bool has_renumbered = false;
  for (QueueRewrite* queue : rewriter.all()) {
    const auto [first, end] = queue->range();
    if (queue->files.topic() != decision_topic || first == end || end == queue->limit) continue;
    queue->first_decision = std::max<QueueOffset>(0, queue->limit - (end - first));
    has_renumbered = true;
  }
  if (has_renumbered) std::ranges::for_each(rewriter.all(), &QueueRewrite::restart);
  return has_renumbered;
}

Task<Result<void>> finish_queue(const DamagedQueue& queue, QueueRewriter& rewriter,
                                Queues& queues) {
  QueueRewrite* rewrite = rewriter.find(queue.topic, queue.id.index);
  if (rewrite == nullptr) co_return {};
  // Records past the queue's end are an earlier topic's, which RocketMQ deleted and left no word
  // of; unless the last of them is the one that rewound a copied queue.
  if (rewrite->range().max > rewrite->limit && rewrite->last().log_offset + 1 != queue.reach) {
    rewrite->restart();
  }
  rewrite->extend_to(rewrite->limit);
  if (auto finished = co_await rewrite->finish(); !finished) co_return finished;
  co_return co_await queues.accept_mended(queue.id, rewrite->range().min);
}

}  // namespace

Task<Result<void>> Mender::mend() {
  const std::uint64_t passes_before = passes_begun_;
  const Semaphore::Permit alone = co_await passing_.acquire();
  if (passes_begun_ > passes_before || (!last_outcome_ && now() < next_try_))
    co_return last_outcome_;

  ++passes_begun_;
  const Instant began = now();
  last_outcome_ = co_await run_pass();
  next_try_ = now() + std::max<Duration>(1s, 4 * (now() - began));
  co_return last_outcome_;
}

Task<Result<void>> Mender::run_pass() {
  if (auto verified = co_await queues_.verify_all(); !verified) co_return verified;
  const Semaphore::Permit log_stays = co_await expiry_.hold_off();
  std::vector<DamagedQueue> damaged;
  {
    const Semaphore::Permit no_write = co_await queues_.right_to_write();
    damaged = co_await queues_.damaged_queues();
  }
  if (auto mended = co_await mend_open(damaged); !mended) co_return mended;
  // A queue's owner hears of a drop only once that is confirmed, and would read the damage again.
  if (std::ranges::none_of(damaged, [this](const auto& queue) { return is_dropped(queue); })) {
    co_return {};
  }
  co_return co_await writer_.sync();
}

bool Mender::is_dropped(const DamagedQueue& queue) const {
  return !sequencer_.is_open(queue.id.topic);
}

Task<Result<void>> Mender::mend_open(std::vector<DamagedQueue> damaged) {
  // A topic that has been dropped may have a successor with its name among them.
  std::erase_if(damaged, [this](const DamagedQueue& queue) { return is_dropped(queue); });
  if (damaged.empty()) co_return {};

  QueueRewriter rewriter(disk_, layout_, delay_levels_);
  for (const auto& [id, topic, range, reach] : damaged) {
    QueueRewrite& queue = rewriter.include(topic, id.index);
    queue.limit = range.max;
    queue.reach = reach;
    queue.first_decision = range.min;
  }
  auto done = co_await scan(rewriter, damaged);
  if (done && renumber_decisions(rewriter)) done = co_await scan(rewriter, damaged);
  if (done) done = co_await finish(rewriter, damaged);
  if (!done) co_return done;

  log::info("rebuilt {} damaged queues from the log", damaged.size());
  queues_mended_ += damaged.size();
  on_mended_();
  co_return {};
}

Task<Result<void>> Mender::scan(QueueRewriter& rewriter, std::span<const DamagedQueue> damaged) {
  const LogOffset reach = std::ranges::max(damaged, {}, &DamagedQueue::reach).reach;
  LogScanner scanner(disk_, layout_, expiry_.log_start());
  while (scanner.position() < reach) {
    if (has_ended_) co_return fail(std::errc::operation_canceled, "the broker is stopping");
    const auto next = co_await scanner.next();
    if (!next) co_return pass_on(next);
    if (!next->has_value() && scanner.position() >= reach) break;
    if (!next->has_value()) co_return log_is_damaged(layout_, scanner.position(), scanner.flaw());

    const protocol::RecordView& record = **next;
    rewriter.take(record, rewriter.find(record.topic, record.queue_id));
    if (!rewriter.should_write()) continue;
    const Semaphore::Permit alone = co_await queues_.right_to_write();
    leave_out_dropped(rewriter, damaged);
    if (auto written = co_await rewriter.write(); !written) co_return written;
  }
  co_return {};
}

Task<Result<void>> Mender::finish(QueueRewriter& rewriter, std::span<const DamagedQueue> damaged) {
  const Semaphore::Permit alone = co_await queues_.right_to_write();
  leave_out_dropped(rewriter, damaged);
  auto done = co_await work_through(std::vector(damaged.begin(), damaged.end()), concurrent_syncs,
                                    finish_queue, rewriter, queues_);
  if (done) done = co_await disk_.sync_directory(layout_.queues_directory());
  co_return done;
}

void Mender::leave_out_dropped(QueueRewriter& rewriter,
                               std::span<const DamagedQueue> damaged) const {
  for (const DamagedQueue& queue : damaged) {
    if (is_dropped(queue)) rewriter.topics().erase(queue.topic);
  }
}

}  // namespace ramjet::store
