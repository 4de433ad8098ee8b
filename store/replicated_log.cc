#include "store/replicated_log.h"

#include "protocol/names.h"
#include "store/chores.h"
#include "store/parts.h"

namespace ramjet::store {
namespace {

/// It comes from another broker. Each copy numbers its decisions by itself.
bool may_be_adopted(const SpentQueue& queue) {
  return protocol::check_topic_name(queue.topic) && queue.topic != decision_topic &&
         queue.index >= 0 && queue.index < max_queues_per_topic && queue.end > 0 &&
         queue.end <= queue_offset_limit;
}

/// Its last entry's file says where a queue ends, to a rebuild and to RocketMQ.
Task<Result<void>> begin_spent(const SpentQueue& spent, Parts& parts) {
  QueueFiles files(parts.disk, parts.layout, spent.topic, spent.index);
  QueueState state{.range = {spent.end, spent.end}};
  auto done = co_await files.mark_expired(spent.end - 1);
  if (done) done = co_await files.sync(spent.end - 1, spent.end, true);
  if (!done) co_return done;
  auto checksums = co_await files.checksums_of(state.range);
  if (!checksums) co_return pass_on(checksums);
  state.checksums = std::move(*checksums);

  const QueueId queue{parts.sequencer.open_topic(spent.topic), spent.index};
  if (parts.sequencer.next_offset(queue) > 0) co_return {};
  parts.sequencer.reset_queue(queue, std::move(state), parts.expiry.log_start());
  parts.queues.dispatch(parts.sequencer.take_dispatches());
  co_return {};
}

}  // namespace

LogOffset ReplicatedLog::start() const { return parts_.expiry.log_start(); }
LogOffset ReplicatedLog::end() const { return parts_.writer.durable_end(); }
LogOffset ReplicatedLog::confirmed_end() const { return parts_.writer.released_end(); }
bool ReplicatedLog::is_leading() const { return parts_.writer.is_leading(); }
Condition& ReplicatedLog::progress() { return parts_.writer.progress(); }

Task<Result<Buffer>> ReplicatedLog::read(LogOffset offset, std::size_t limit) {
  RAMJET_ASSERT(offset >= 0 && offset < end());
  if (offset >= start()) parts_.expiry.note_copying(offset);
  const LogOffset stop = std::min(end(), parts_.layout.segment_end(offset));
  co_return co_await parts_.readers.local().read(offset,
                                                 std::min<std::size_t>(limit, stop - offset));
}

Task<Result<void>> ReplicatedLog::sync() { co_return co_await parts_.writer.sync(); }

void ReplicatedLog::confirm(LogOffset offset) { parts_.writer.confirm(offset); }

std::optional<ReplicatedLog::Wait> ReplicatedLog::longest_wait() const {
  return parts_.writer.longest_wait();
}

void ReplicatedLog::excuse(LogOffset end, Shortfall shortfall) {
  parts_.writer.excuse(end, shortfall);
}

LogOffset ReplicatedLog::refuse_appends(std::optional<Error> cause) {
  parts_.writer.refuse_appends(std::move(cause));
  return parts_.log.end();
}

void ReplicatedLog::dismiss_sends(const Error& cause) { parts_.writer.dismiss_sends(cause); }
void ReplicatedLog::abandon(Error cause) { parts_.writer.abandon(std::move(cause)); }

/// The checkpoint comes first, so that a crash leaves a log that is empty in one place or the
/// other.
Task<Result<void>> ReplicatedLog::start_at(LogOffset offset) {
  RAMJET_ASSERT(!is_leading());
  if (parts_.log.end() != start() || offset < start()) {
    co_return fail(std::errc::operation_not_permitted,
                   "the log here goes from offset {} to {}, and cannot start at {}", start(),
                   parts_.log.end(), offset);
  }
  if (offset != parts_.layout.segment_start(offset)) {
    co_return fail(std::errc::bad_message,
                   "the master's log starts at offset {}, so its segments are not of "
                   "store.segment_size, {} bytes",
                   offset, parts_.layout.segment_size());
  }
  parts_.follower.drop_partial();
  if (offset == start()) co_return {};

  const Semaphore::Permit no_checkpoint = co_await parts_.checkpointer.hold_off();
  if (auto saved = co_await parts_.checkpointer.save_empty_at(offset); !saved) co_return saved;
  co_await parts_.expiry.move_start_to(offset);
  if (auto moved = co_await parts_.writer.jump_to(offset); !moved) co_return moved;
  co_return co_await parts_.expiry.remove_expired_segments();
}

Task<Result<void>> ReplicatedLog::take(LogOffset offset, std::span<const std::string_view> pieces) {
  RAMJET_ASSERT(!is_leading());
  if (const Error* cause = parts_.writer.cause_of_end()) co_return Failure(*cause);
  co_return co_await parts_.follower.take(offset, pieces);
}

Task<Result<void>> ReplicatedLog::finish_taking() {
  parts_.follower.drop_partial();
  if (end() == parts_.log.end()) co_return {};
  co_return co_await sync();
}

Task<Result<void>> ReplicatedLog::truncate(LogOffset offset) {
  RAMJET_ASSERT(!is_leading() && offset <= parts_.log.end());
  parts_.follower.drop_partial();
  if (offset == parts_.log.end()) co_return {};
  auto cut = co_await parts_.writer.truncate(offset);
  // A segment that is made anew is another file.
  co_await parts_.readers.call_all(&LogReader::forget_below, start());
  co_return cut;
}

Task<Result<void>> ReplicatedLog::lead() {
  parts_.follower.drop_partial();
  co_return co_await parts_.writer.lead();
}

Task<std::vector<SpentQueue>> ReplicatedLog::spent_queues() {
  co_return co_await parts_.queues.spent_queues();
}

Task<Result<void>> ReplicatedLog::adopt(std::vector<SpentQueue> spent) {
  RAMJET_ASSERT(!is_leading());
  std::erase_if(spent, [this](const SpentQueue& queue) {
    if (!may_be_adopted(queue)) return true;
    const QueueId id{parts_.sequencer.open_topic(queue.topic), queue.index};
    return parts_.sequencer.next_offset(id) > 0;
  });
  if (spent.empty()) co_return {};

  Semaphore::Permit no_round = co_await parts_.queues.right_to_write();
  auto done = co_await work_through(std::move(spent), concurrent_syncs, begin_spent, parts_);
  no_round = {};
  if (done) done = co_await parts_.checkpointer.take();
  co_return done;
}

}  // namespace ramjet::store
