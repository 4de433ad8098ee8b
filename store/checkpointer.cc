#include "store/checkpointer.h"

#include "runtime/log.h"
#include "runtime/state_file.h"

namespace ramjet::store {
namespace {

/// How far the writer may run ahead of the last round that ended.
constexpr std::uint64_t max_lead_entries = 5 * entries_per_round;

constexpr LogOffset checkpoint_every_bytes = 1_GiB;
constexpr Duration checkpoint_interval = 30s;
constexpr Duration retry_delay = 1s;

}  // namespace

void Checkpointer::start(LogOffset checkpointed_end) {
  checkpointed_end_ = checkpointed_end;
  entries_at_last_round_ = sequencer_.entries_assigned();
  writer_.allow_entries(entries_at_last_round_ + max_lead_entries);
  running_.spawn(keep_up());
}

Task<Result<void>> Checkpointer::stop() {
  stopping_.request();
  writer_.progress().notify_all();
  co_await running_.drain();
  co_await saving_.drain();
  age_timer_.disarm();

  auto done = co_await writer_.sync();
  if (!done || checkpointed_end_ == log_.end()) co_return done;
  done = co_await write_round(Tails::all);
  if (done) done = co_await save(describe_now());
  co_return done;
}

Task<void> Checkpointer::keep_up() {
  log::Throttle warnings;
  while (!stopping_.requested()) {
    if (checkpointed_end_ != log_.end() && !checkpoint_is_old_ && !age_timer_.armed()) {
      age_timer_.arm_in(checkpoint_interval);
    }

    Result<void> done;
    if (checkpoint_is_due()) {
      Checkpoint checkpoint = describe_now();
      done = co_await write_round(Tails::all);
      if (done) saving_.spawn(save_in_background(std::move(checkpoint)));
    } else if (sequencer_.entries_assigned() - entries_at_last_round_ >= entries_per_round ||
               sequencer_.has_dropped_topics() || !dropped_topics_.empty()) {
      done = co_await write_round(Tails::longest);
    } else {
      co_await writer_.progress().wait();
    }

    if (!done) {
      warnings.warn("the queues' files are behind the log: {}", done.error().message);
      writer_.refuse_at_limit(done.error());
      co_await stopping_.sleep_for(retry_delay);
    }
  }
}

bool Checkpointer::checkpoint_is_due() const {
  const LogOffset new_bytes = log_.end() - checkpointed_end_;
  return saving_.running() == 0 && new_bytes > 0 &&
         (checkpoint_is_old_ || new_bytes >= checkpoint_every_bytes);
}

Checkpoint Checkpointer::describe_now() const {
  Checkpoint checkpoint{.segment_size = layout_.segment_size(), .log_end = log_.end()};
  sequencer_.describe(checkpoint);
  return checkpoint;
}

/// Brings the files up to the log's present end. Rounds never overlap, which is what keeps a
/// dropped topic's files apart from those of the next topic with its name.
Task<Result<void>> Checkpointer::write_round(Tails which) {
  const LogOffset log_end = log_.end();
  const std::uint64_t entries = sequencer_.entries_assigned();
  for (std::string& topic : sequencer_.take_dropped_topics()) {
    dropped_topics_.push_back(std::move(topic));
  }

  auto done = co_await writer_.sync();
  if (done) done = co_await queues_.remove_files_of(dropped_topics_);
  if (done) dropped_topics_.clear();
  if (done) done = co_await queues_.write_tails(log_end, which);
  if (!done) co_return done;

  entries_at_last_round_ = entries;
  writer_.allow_entries(entries + max_lead_entries);
  co_return {};
}

Task<Result<void>> Checkpointer::save(Checkpoint checkpoint) {
  checkpoint_is_old_ = false;
  age_timer_.disarm();
  if (auto synced = co_await queues_.sync(); !synced) {
    // Only a file that could not even be opened has lost nothing.
    const std::error_code cause = synced.error().code;
    if (cause != std::errc::too_many_files_open &&
        cause != std::errc::too_many_files_open_in_system)
      writer_.give_up(synced.error());
    co_return synced;
  }
  // A topic dropped since the round began is in the checkpoint, but its files may lack entries.
  // So its drop must be sure to be replayed.
  auto done = co_await writer_.sync();
  if (done) {
    done = co_await replace_state_file(disk_, layout_.checkpoint_file(),
                                       encode_checkpoint(checkpoint));
  }
  if (done) checkpointed_end_ = checkpoint.log_end;
  co_return done;
}

/// Syncing many queues takes long, and rounds go on meanwhile.
Task<void> Checkpointer::save_in_background(Checkpoint checkpoint) {
  if (const auto saved = co_await save(std::move(checkpoint)); !saved) {
    log::warn("cannot take a checkpoint: {}", saved.error().message);
    co_await stopping_.sleep_for(retry_delay);
  }
  writer_.progress().notify_all();
}

}  // namespace ramjet::store
