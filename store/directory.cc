#include "store/directory.h"

#include <algorithm>
#include <filesystem>

#include "runtime/log.h"
#include "runtime/state_file.h"
#include "store/holding.h"
#include "store/rocketmq_checkpoint.h"

namespace ramjet::store {
namespace {

/// RocketMQ does not list all of its own topics.
bool is_brokers_own(std::string_view topic) {
  return topic.starts_with("rmq_sys_") || topic.starts_with("RMQ_SYS_") || topic == level_topic ||
         topic == discarded_half_topic;
}

}  // namespace

bool LastRun::RocketMq::omits(std::string_view topic) const {
  return topics && !is_brokers_own(topic) &&
         !std::binary_search(topics->begin(), topics->end(), topic);
}

Task<Result<LastRun>> Directory::claim(TopicsParser parse_topics) {
  if (const auto locked = co_await lock(); !locked) co_return pass_on(locked);
  const auto abort = co_await read_state_file(disk_, layout_.abort_file());
  if (!abort) co_return pass_on(abort);
  auto segments = co_await list_segments();
  if (!segments) co_return pass_on(segments);

  LastRun last_run{.stopped_cleanly = !abort->has_value(), .segments = std::move(*segments)};
  auto done = co_await read_rocketmqs_files(parse_topics, last_run);
  if (done && !last_run.rocketmq) done = co_await read_own_files(last_run);
  if (done) done = co_await check_segment_size(last_run);
  if (!done) co_return pass_on(done);
  co_return std::move(last_run);
}

/// Each step is synced before the next, and until the last one a start rebuilds again.
Task<Result<void>> Directory::adopt(const LastRun& last_run, const Checkpoint& rebuilt) {
  auto done = co_await sync_parents();
  if (done) done = co_await mark_running();
  std::vector stale{layout_.schedule_file(), layout_.transactions_file()};
  if (last_run.rocketmq) {
    stale.insert(stale.end(), {layout_.index_note_file(), layout_.confirmed_mark_file()});
  }
  if (last_run.synced_end == 0) stale.push_back(layout_.synced_mark_file());
  for (const std::string& path : stale) {
    if (done) done = co_await disk_.remove(path);
  }
  if (done) done = co_await disk_.sync_directory(layout_.own_directory());
  if (done) {
    done =
        co_await replace_state_file(disk_, layout_.checkpoint_file(), encode_checkpoint(rebuilt));
  }
  if (done) done = co_await disk_.remove(layout_.rebuild_file());
  if (done && last_run.asked_for_rebuild)
    done = co_await disk_.sync_directory(layout_.own_directory());
  if (done) done = co_await disk_.remove(layout_.rocketmq_checkpoint_file());
  if (done && last_run.rocketmq) done = co_await disk_.sync_directory(layout_.root());
  co_return done;
}

/// A process that was killed may have made any of them. It could not have made one that it may not
/// read.
Task<Result<void>> Directory::sync_parents() {
  for (std::filesystem::path path = layout_.root(); path.has_relative_path();
       path = path.parent_path()) {
    auto synced =
        co_await disk_.sync_directory(path.has_parent_path() ? path.parent_path().string() : ".");
    if (!synced && synced.error().code == std::errc::io_error) co_return synced;
  }
  co_return {};
}

/// The file is empty, so that a full disk has room for it. This run will also rely on names that
/// the last one may have been killed before syncing.
Task<Result<void>> Directory::mark_running() {
  const auto file = co_await disk_.open(layout_.abort_file(), OpenMode::write);
  if (!file) co_return pass_on(file);
  auto done = co_await disk_.sync_directory(layout_.root());
  if (done) done = co_await disk_.sync_directory(layout_.own_directory());
  if (done) done = co_await disk_.sync_directory(layout_.log_directory());
  co_return done;
}

Task<Result<void>> Directory::mark_stopped_cleanly() {
  auto done = co_await disk_.remove(layout_.abort_file());
  if (done) done = co_await disk_.sync_directory(layout_.root());
  co_return done;
}

Task<Result<void>> Directory::mark_rocketmqs(LogOffset log_end, std::int64_t last_store_time_ms) {
  co_return co_await replace_state_file(disk_, layout_.rocketmq_checkpoint_file(),
                                        encode_rocketmq_checkpoint(log_end, last_store_time_ms));
}

Task<void> Directory::unlock() {
  if (lock_ != nullptr) co_await lock_->close();
  lock_.reset();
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
  // Nothing reads it, and the disk may be full.
  std::ignore = co_await lock_->write(0, "lock");
  co_return {};
}

Task<Result<std::vector<LogOffset>>> Directory::list_segments() {
  std::vector<LogOffset> starts;
  const auto names = co_await disk_.list(layout_.log_directory());
  if (!names && is_missing(names.error())) co_return starts;
  if (!names) co_return pass_on(names);
  for (const std::string& name : *names) {
    if (const auto start = position_in(name)) starts.push_back(*start);
  }
  co_return std::move(starts);
}

Task<Result<void>> Directory::read_rocketmqs_files(TopicsParser parse_topics, LastRun& last_run) {
  const auto checkpoint = co_await read_state_file(disk_, layout_.rocketmq_checkpoint_file());
  if (!checkpoint) co_return pass_on(checkpoint);
  if (!checkpoint->has_value()) co_return {};
  last_run.rocketmq = {.synced_time_ms = synced_time_in(**checkpoint)};

  const auto text = co_await read_state_file(disk_, layout_.config_directory() + "/topics.json");
  if (!text) co_return pass_on(text);
  if (!text->has_value() || parse_topics == nullptr) co_return {};
  if (auto names = parse_topics(**text)) {
    std::ranges::sort(*names);
    last_run.rocketmq->topics = std::move(*names);
  }
  co_return {};
}

Task<Result<void>> Directory::read_own_files(LastRun& last_run) {
  const auto mark = co_await read_state_file(disk_, layout_.synced_mark_file());
  if (!mark) co_return pass_on(mark);
  last_run.synced_end = decode_mark(mark->value_or("")).value_or(0);
  const auto confirmed = co_await read_state_file(disk_, layout_.confirmed_mark_file());
  if (!confirmed) co_return pass_on(confirmed);
  if (confirmed->has_value()) last_run.confirmed_end = decode_mark(**confirmed).value_or(0);
  const auto request = co_await read_state_file(disk_, layout_.rebuild_file());
  if (!request) co_return pass_on(request);
  last_run.asked_for_rebuild = request->has_value();

  const auto contents = co_await read_state_file(disk_, layout_.checkpoint_file());
  if (!contents) co_return pass_on(contents);
  // Someone has emptied the store, and missed the mark.
  if (!contents->has_value() && last_run.segments.empty()) last_run.synced_end = 0;
  if (!contents->has_value()) co_return {};
  auto checkpoint = decode_checkpoint(**contents);
  if (!checkpoint && checkpoint.error().code == std::errc::not_supported) {
    co_return pass_on(checkpoint, "cannot use " + layout_.checkpoint_file());
  }
  if (!checkpoint) {
    log::warn("cannot use {}: {}", layout_.checkpoint_file(), checkpoint.error().message);
    co_return {};
  }

  if (checkpoint->segment_size != layout_.segment_size()) {
    co_return wrong_size("segments", checkpoint->segment_size, "segment_size",
                         layout_.segment_size());
  }
  if (checkpoint->entries_per_queue_file != layout_.entries_per_queue_file()) {
    co_return wrong_size(
        "queue files", checkpoint->entries_per_queue_file * Layout::queue_entry_bytes,
        "queue_file_size", layout_.entries_per_queue_file() * Layout::queue_entry_bytes);
  }
  last_run.synced_end = std::max(last_run.synced_end, checkpoint->log_end);
  last_run.checkpoint = std::move(*checkpoint);
  co_return {};
}

/// With no checkpoint, only the files can tell. A lone short one may be a crash's doing, and grows.
Task<Result<void>> Directory::check_segment_size(const LastRun& last_run) {
  if (last_run.checkpoint || last_run.segments.empty()) co_return {};
  const auto first = co_await disk_.open(
      layout_.log_directory() + "/" + file_name_at(last_run.segments.front()), OpenMode::read);
  if (!first) co_return pass_on(first);
  const auto size = co_await (*first)->size();
  if (!size) co_return pass_on(size);
  const auto is_in_place = [this](LogOffset start) {
    return layout_.segment_start(start) == start;
  };
  if (std::cmp_less_equal(*size, layout_.segment_size()) &&
      std::ranges::all_of(last_run.segments, is_in_place)) {
    co_return {};
  }
  co_return wrong_size("segments", *size, "segment_size", layout_.segment_size());
}

Failure Directory::wrong_size(std::string_view files, std::uint64_t size, std::string_view key,
                              std::int64_t configured) const {
  return fail(std::errc::invalid_argument, "the store in {} has {} of {} bytes, but store.{} is {}",
              layout_.root(), files, size, key, configured);
}

}  // namespace ramjet::store
