#include "store/parts.h"

#include "runtime/log.h"
#include "store/rebuild.h"
#include "store/recovery.h"

namespace ramjet::store {

Parts::Parts(Disk& its_disk, const Options& its_options, std::function<void()> on_failure)
    : disk(its_disk),
      options(its_options),
      mender(disk, layout, options.delay_levels, sequencer, queues, expiry, writer,
             [this] { checkpointer.note_change(); }),
      writer(options, log, sequencer, queues, reserve, std::move(on_failure)) {}

Task<Result<void>> Parts::start(TopicsParser parse_topics) {
  auto last_run = co_await directory.claim(parse_topics);
  const auto confirmed_end = last_run ? co_await recover(*last_run) : pass_on(last_run);
  auto done =
      confirmed_end ? co_await start_writing(*last_run, *confirmed_end) : pass_on(confirmed_end);
  if (!done) co_await release();
  co_return done;
}

Task<Result<LogOffset>> Parts::recover(LastRun& last_run) {
  const LogOffset limit = last_run.limit_for(options);
  if (last_run.needs_rebuild()) {
    auto rebuilt = co_await rebuild_queues(disk, layout, options, last_run);
    if (!rebuilt) co_return pass_on(rebuilt);
    const auto adopted = co_await directory.adopt(last_run, *rebuilt);
    if (!adopted) co_return pass_on(adopted);
    last_run.synced_end = std::max(last_run.synced_end, rebuilt->log_end);
    last_run.stopped_cleanly = false;
    last_run.checkpoint = std::move(*rebuilt);
  }
  co_await expiry.move_start_to(last_run.log_start());
  Recovery recovery(disk, layout, directory, log, sequencer, queues, replayer);
  auto confirmed_end = co_await recovery.run(last_run, limit);

  if (confirmed_end && expiry.log_start() > last_run.checkpoint->log_start) {
    log::warn("the segments before {} have gone, and their messages count as expired",
              layout.segment_file(expiry.log_start()));
    const auto expired = co_await queues.expire_below(expiry.log_start());
    if (!expired) co_return pass_on(expired);
    checkpointer.note_change();
  }
  co_return confirmed_end;
}

/// Recovery must know of a copy before the first byte is copied.
Task<Result<Syncer::Marks>> Parts::open_marks(LogOffset confirmed_end) {
  auto synced = co_await disk.open(layout.synced_mark_file(), OpenMode::write);
  if (!synced) co_return pass_on(synced);
  if (!options.follows) co_return Syncer::Marks{std::move(*synced)};

  auto confirmed = co_await disk.open(layout.confirmed_mark_file(), OpenMode::write);
  if (!confirmed) co_return pass_on(confirmed);
  const std::string mark = encode_mark(confirmed_end);
  auto done = co_await (*confirmed)->write(0, mark);
  if (done) done = co_await (*confirmed)->sync();
  if (done) done = co_await disk.sync_directory(layout.own_directory());
  if (!done) co_return pass_on(done);
  co_return Syncer::Marks{std::move(*synced), std::move(*confirmed)};
}

Task<Result<void>> Parts::start_writing(const LastRun& last_run, LogOffset confirmed_end) {
  // Segments are opened in the background, where a failure would not stop the start.
  if (options.writes == Writes::direct) {
    const auto probe = co_await disk.open(layout.lock_file(), OpenMode::write_direct);
    if (!probe) co_return pass_on(probe, "for store.io");
  }
  auto marks = co_await open_marks(confirmed_end);
  if (!marks) co_return pass_on(marks);
  if (auto started = co_await reserve.start(); !started) co_return started;
  writer.start(std::move(*marks), confirmed_end);
  checkpointer.start(expiry.log_start(), last_run.checkpoint->log_end);
  if (options.follows) {
    follower.start();
  } else if (last_run.confirmed_end) {
    co_await own_copied_log();
  }
  if (!last_run.segments.empty() && last_run.segments.front() < expiry.log_start()) {
    tidying_.spawn(remove_leftover_segments());
  }
  co_return {};
}

/// Past a checkpoint, recovery need not allow for a copy. If this fails it only goes on doing so.
Task<void> Parts::own_copied_log() {
  auto done = co_await checkpointer.take();
  if (done) done = co_await disk.remove(layout.confirmed_mark_file());
  if (done) done = co_await disk.sync_directory(layout.own_directory());
  if (!done) log::warn("{}", done.error().message);
}

Task<void> Parts::remove_leftover_segments() {
  const auto removed = co_await expiry.remove_expired_segments();
  if (!removed) log::warn("{}", removed.error().message);
}

Task<Result<void>> Parts::stop() {
  auto done = co_await stop_writing();
  if (done) {
    done = co_await directory.mark_stopped_cleanly();
  } else if (was_abandoned(done)) {
    done = {};
  } else if (is_out_of_space(done.error()) && log.synced_end() == log.end()) {
    log::warn("the next start will replay the log's tail: {}", done.error().message);
    done = {};
  }
  co_await release();
  co_return done;
}

Task<Result<void>> Parts::stop_for_rocketmq() {
  auto done = co_await mender.mend();
  if (auto stopped = co_await stop_writing(); !stopped) done = std::move(stopped);
  if (done) done = co_await expiry.remove_expired_segments();
  if (done) done = co_await disk.remove(layout.reserve_file());
  if (done) done = co_await queues.complete_for_rocketmq();
  if (done) done = co_await log.remove_draft();
  if (done) done = co_await disk.sync_directory(layout.log_directory());
  if (done) done = co_await directory.mark_stopped_cleanly();
  if (done) done = co_await directory.mark_rocketmqs(log.end(), sequencer.last_store_time_ms());
  co_await release();
  co_return done;
}

Task<Result<void>> Parts::stop_writing() {
  expiry.hurry();
  if (options.waits_for_replicas) {
    writer.abandon(fail(std::errc::operation_canceled, "the store is closing").value());
  }
  co_await tidying_.drain();
  co_await follower.stop();
  auto done = co_await checkpointer.stop();
  // The sequencer is past what is confirmed, so there is no checkpoint to take.
  if (was_abandoned(done)) {
    if (auto synced = co_await writer.sync(); !synced) done = std::move(synced);
  }
  co_await writer.stop();
  co_await reserve.stop();
  co_await log.close();
  co_return done;
}

/// Closing the log calls on every core, so nothing that was posted to one is still on its way.
Task<void> Parts::release() {
  co_await reserve.stop();
  co_await log.close();
  co_await directory.unlock();
}

/// The checkpoint comes first, so that a start finds the queues' minimums without a search.
Task<Result<void>> Parts::expire_below(LogOffset start) {
  RAMJET_ASSERT(start == layout.segment_start(start) && start < writer.released_end());
  if (auto raised = co_await queues.expire_below(start); !raised) co_return raised;
  auto saved = co_await checkpointer.take_with_start(start);
  if (!saved && !is_out_of_space(saved.error())) co_return saved;

  // On a disk too full for that, whatever the last checkpoint does not need goes all the same.
  const LogOffset needed =
      layout.segment_start(std::max<LogOffset>(0, checkpointer.checkpointed_end() - 1));
  co_await expiry.move_start_to(std::min(start, needed));
  auto removed = co_await expiry.remove_expired_segments();
  co_return saved ? removed : saved;
}

void Parts::end_waits() {
  writer.end_waits();
  expiry.hurry();
}

std::vector<TopicId> Parts::open_topics(const std::vector<std::string>& names) {
  std::vector<TopicId> ids;
  ids.reserve(names.size());
  for (const std::string& name : names) ids.push_back(sequencer.open_topic(name));
  return ids;
}

Statistics Parts::statistics() const {
  return {.log_end = log.end(),
          .synced_end = log.synced_end(),
          .writer_busy_time = writer.busy_time(),
          .writer_own_time = writer.own_time(),
          .queues_mended = mender.queues_mended(),
          .write_sizes = writer.write_sizes(),
          .sync_times = writer.sync_times()};
}

}  // namespace ramjet::store
