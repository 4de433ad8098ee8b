#include "store/directory.h"

#include <algorithm>
#include <array>

#include "runtime/log.h"
#include "runtime/state_file.h"

namespace ramjet::store {
namespace {

/// RocketMQ leaves its process id there, or nothing.
constexpr std::string_view abort_file_contents = "ramjet\n";

}  // namespace

Task<Result<LastRun>> Directory::claim() {
  if (const auto locked = co_await lock(); !locked) co_return pass_on(locked);

  const auto abort = co_await read_state_file(disk_, layout_.abort_file());
  if (!abort) co_return pass_on(abort);
  if (abort->has_value() && **abort != abort_file_contents) co_return written_by_rocketmq();

  auto checkpoint = co_await load_checkpoint();
  if (!checkpoint) co_return pass_on(checkpoint);
  if (checkpoint->segment_size != layout_.segment_size()) {
    co_return fail(std::errc::invalid_argument,
                   "the store in {} has segments of {} bytes, but store.segment_size is {}",
                   layout_.root(), checkpoint->segment_size, layout_.segment_size());
  }

  const auto mark = co_await read_state_file(disk_, layout_.synced_mark_file());
  if (!mark) co_return pass_on(mark);
  const LogOffset marked_end = decode_synced_mark(mark->value_or("")).value_or(0);
  const LogOffset synced_end = std::max(marked_end, checkpoint->log_end);
  LastRun last_run{std::move(*checkpoint), synced_end, !abort->has_value()};
  const auto intact = co_await has_its_queues(last_run);
  if (!intact) co_return pass_on(intact);
  if (*intact) co_return last_run;
  co_return co_await start_over(synced_end);
}

/// After a crash a topic may rightly be missing, dropped since the checkpoint. All cannot be.
Task<Result<bool>> Directory::has_its_queues(const LastRun& last_run) {
  const auto names = co_await disk_.list(layout_.queues_directory());
  if (!names && is_missing(names.error())) co_return false;
  if (!names) co_return pass_on(names);
  const auto is_present = [&](const Checkpoint::Topic& topic) {
    return std::ranges::binary_search(*names, topic.name);
  };
  const auto& topics = last_run.checkpoint.topics;
  co_return std::ranges::all_of(topics, is_present) ||
      (!last_run.stopped_cleanly && std::ranges::any_of(topics, is_present));
}

/// Has recovery rebuild every queue from the log's start, even if another crash cuts it short.
Task<Result<LastRun>> Directory::start_over(LogOffset synced_end) {
  log::warn("queues are missing from {}: rebuilding all from the log", layout_.queues_directory());
  const Checkpoint empty{.segment_size = layout_.segment_size()};
  auto done = co_await mark_running();
  if (done)
    done = co_await replace_state_file(disk_, layout_.synced_mark_file(),
                                       encode_synced_mark(synced_end));
  if (done)
    done = co_await replace_state_file(disk_, layout_.checkpoint_file(), encode_checkpoint(empty));
  if (done) done = co_await make_durable_directories(disk_, layout_.queues_directory());
  if (!done) co_return pass_on(done);
  co_return LastRun{empty, synced_end, false};
}

Task<Result<void>> Directory::mark_running() {
  co_return co_await replace_state_file(disk_, layout_.abort_file(),
                                        std::string(abort_file_contents));
}

Task<Result<void>> Directory::mark_stopped_cleanly() {
  auto done = co_await disk_.remove(layout_.abort_file());
  if (done) done = co_await disk_.sync_directory(layout_.root());
  co_return done;
}

Task<void> Directory::unlock() {
  if (lock_ != nullptr) co_await lock_->close();
  lock_.reset();
}

Failure Directory::written_by_rocketmq() const {
  return fail(std::errc::not_supported,
              "RocketMQ has written to the store in {}, and Ramjet cannot take such a store over",
              layout_.root());
}

Task<Result<void>> Directory::lock() {
  if (auto made = co_await make_durable_directories(disk_, layout_.root()); !made) co_return made;
  auto file = co_await disk_.open(layout_.lock_file(), OpenMode::write);
  if (!file) co_return pass_on(file);
  lock_ = std::move(*file);

  const auto locked = co_await lock_->try_lock();
  if (!locked) co_return pass_on(locked);
  if (!*locked) {
    co_return fail(std::errc::device_or_resource_busy,
                   "the store in {} is locked: another broker is using it", layout_.root());
  }
  co_return co_await lock_->write(0, "lock");
}

Task<Result<Checkpoint>> Directory::load_checkpoint() {
  const auto contents = co_await read_state_file(disk_, layout_.checkpoint_file());
  if (!contents) co_return pass_on(contents);
  if (!contents->has_value()) co_return co_await create_store();
  auto checkpoint = decode_checkpoint(**contents);
  if (!checkpoint) co_return pass_on(checkpoint, "cannot use " + layout_.checkpoint_file());
  co_return std::move(checkpoint);
}

/// The checkpoint comes before the first segment, so a log without one is not ours.
Task<Result<Checkpoint>> Directory::create_store() {
  const std::array directories{layout_.log_directory(), layout_.queues_directory(),
                               layout_.config_directory(), layout_.own_directory()};
  for (const std::string& path : {directories[0], directories[1]}) {
    const auto names = co_await disk_.list(path);
    if (!names && !is_missing(names.error())) co_return pass_on(names);
    if (!names || std::ranges::count(*names, "lost+found") == std::ssize(*names)) continue;
    co_return fail(std::errc::not_supported,
                   "the store in {} has messages but no {}: either RocketMQ wrote it, and Ramjet "
                   "cannot take over such a store, or that file is lost",
                   layout_.root(), layout_.checkpoint_file());
  }

  const Checkpoint empty{.segment_size = layout_.segment_size()};
  Result<void> done = co_await disk_.remove(layout_.synced_mark_file());
  for (const std::string& path : directories) {
    if (done) done = co_await disk_.make_directories(path);
  }
  if (done) done = co_await disk_.sync_directory(layout_.root());
  if (done)
    done = co_await replace_state_file(disk_, layout_.checkpoint_file(), encode_checkpoint(empty));
  if (!done) co_return pass_on(done);
  co_return empty;
}

}  // namespace ramjet::store
