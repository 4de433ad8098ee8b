#include "store/checkpointer.h"

#include <algorithm>

#include "runtime/blocking.h"
#include "runtime/log.h"
#include "runtime/state_file.h"

namespace ramjet::store {
namespace {

/// How far the writer may run ahead of the last round that ended.
constexpr std::uint64_t max_lead_entries = 5 * entries_per_round;

constexpr LogOffset checkpoint_every_bytes = 1_GiB;
constexpr Duration checkpoint_interval = 30s;
constexpr Duration round_retry_delay = 1s;
constexpr Duration checkpoint_retry_delay = 5s;

}  // namespace

void Checkpointer::start(LogOffset log_start, LogOffset checkpointed_end) {
  log_start_ = log_start;
  checkpointed_end_ = checkpointed_end;
  entries_at_last_round_ = sequencer_.entries_assigned();
  writer_.allow_entries(entries_at_last_round_ + max_lead_entries);
  running_.spawn(keep_writing_rounds());
  running_.spawn(keep_checkpointing());
}

Task<Result<void>> Checkpointer::stop() {
  stopping_.request();
  writer_.progress().notify_all();
  co_await running_.drain();
  auto synced = co_await writer_.settle();
  if (!synced || !is_behind()) co_return synced;
  co_return co_await take();
}

void Checkpointer::note_change() {
  has_changed_ = true;
  writer_.progress().notify_all();
}

Task<Result<void>> Checkpointer::take_with_start(LogOffset log_start) {
  log_start_ = std::max(log_start_, log_start);
  co_return co_await take();
}

Task<Result<void>> Checkpointer::save_empty_at(LogOffset offset) {
  Checkpoint checkpoint = blank_checkpoint();
  checkpoint.log_start = checkpoint.log_end = offset;
  auto saved = co_await save(checkpoint);
  if (saved) log_start_ = offset;
  co_return saved;
}

Checkpoint Checkpointer::blank_checkpoint() const {
  return {.segment_size = layout_.segment_size(),
          .entries_per_queue_file = layout_.entries_per_queue_file(),
          .log_start = log_start_};
}

Task<void> Checkpointer::keep_writing_rounds() {
  log::Throttle warnings;
  while (!stopping_.requested()) {
    if (sequencer_.entries_assigned() - entries_at_last_round_ < entries_per_round &&
        !sequencer_.has_dropped_topics() && dropped_topics_.empty()) {
      co_await writer_.progress().wait();
    } else if (const auto done = co_await write_round(nullptr); !done) {
      if (was_abandoned(done)) break;
      warnings.warn("the queues' files are behind the log: {}", done.error().message);
      writer_.refuse_at_limit(done.error());
      if (is_out_of_space(done.error())) co_await reserve_.spend(done.error());
      co_await stopping_.sleep_for(round_retry_delay);
    }
  }
}

/// Syncing many queues takes long, so rounds go on meanwhile.
Task<void> Checkpointer::keep_checkpointing() {
  std::optional<Instant> deadline;
  while (!stopping_.requested()) {
    if (!is_behind()) {
      deadline.reset();
      co_await writer_.progress().wait();
      continue;
    }
    if (!deadline) deadline = now() + checkpoint_interval;
    if (now() < *deadline && writer_.sequenced_end() - checkpointed_end_ < checkpoint_every_bytes) {
      co_await writer_.progress().wait_until(*deadline);
    } else if (const auto taken = co_await take(); taken) {
      deadline.reset();
    } else {
      if (was_abandoned(taken)) break;
      log::warn("cannot take a checkpoint: {}", taken.error().message);
      co_await stopping_.sleep_for(checkpoint_retry_delay);
    }
  }
}

Task<Result<void>> Checkpointer::take() {
  const Semaphore::Permit alone = co_await checkpointing_.acquire();
  for (bool is_retry = false;; is_retry = true) {
    has_changed_ = false;
    Checkpoint checkpoint = blank_checkpoint();
    auto done = co_await write_round(&checkpoint);
    if (done) done = co_await save(checkpoint);
    if (done) co_return done;
    has_changed_ = true;
    if (is_retry || !is_out_of_space(done.error())) co_return done;
    co_await reserve_.spend(done.error());
  }
}

/// Brings the files up to the log's present end: those with long tails, or for a checkpoint all,
/// which it then describes.
Task<Result<void>> Checkpointer::write_round(Checkpoint* checkpoint) {
  const Semaphore::Permit alone = co_await queues_.right_to_write();
  const LogOffset log_end = writer_.sequenced_end();
  const std::uint64_t entries = sequencer_.entries_assigned();
  std::vector<TopicId> topics;
  if (checkpoint != nullptr) {
    checkpoint->log_end = log_end;
    topics = sequencer_.describe(*checkpoint);
  }
  std::ranges::move(sequencer_.take_dropped_topics(), std::back_inserter(dropped_topics_));

  auto done = co_await writer_.settle();
  if (done) done = co_await queues_.remove_files_of(dropped_topics_);
  if (done) dropped_topics_.clear();
  const Tails which = checkpoint != nullptr ? Tails::all : Tails::longest;
  if (done) done = co_await queues_.write_tails(log_end, which);
  if (!done) co_return done;

  entries_at_last_round_ = entries;
  writer_.allow_entries(entries + max_lead_entries);
  if (checkpoint != nullptr) co_await queues_.describe(*checkpoint, topics);
  co_return {};
}

Task<Result<void>> Checkpointer::save(const Checkpoint& checkpoint) {
  if (auto synced = co_await queues_.sync(); !synced) {
    // Their checksums would show what a second sync had lost, but such a disk is not to be trusted.
    if (synced.error().code == std::errc::io_error) writer_.give_up(synced.error());
    co_return synced;
  }
  // A topic dropped since the round began is in the checkpoint, but its files may lack entries.
  // So its drop must be sure to be replayed.
  auto done = co_await writer_.settle();
  if (!done) co_return done;
  std::string bytes = co_await run_blocking([&] { return encode_checkpoint(checkpoint); });
  done = co_await replace_state_file(disk_, layout_.checkpoint_file(), std::move(bytes));
  if (!done) co_return done;
  checkpointed_end_ = checkpoint.log_end;

  const Semaphore::Permit alone = co_await queues_.right_to_write();
  co_return co_await queues_.remove_expired_files();
}

}  // namespace ramjet::store
