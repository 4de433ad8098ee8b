#include "store/offline/stopped_store.h"

#include <algorithm>

#include "runtime/blocking.h"
#include "runtime/state_file.h"
#include "store/options.h"
#include "store/rocketmq_checkpoint.h"

namespace ramjet::store::offline {
namespace {

using Names = std::vector<std::string>;

Task<Result<void>> recognise(Disk& disk, const Layout& paths) {
  const auto names = co_await disk.list(paths.root());
  if (!names) co_return pass_on(names);
  if (std::ranges::any_of(*names, [](const auto& name) { return name.starts_with("dledger-"); })) {
    co_return fail(std::errc::not_supported, "{} has a DLedger log, which Ramjet cannot read",
                   paths.root());
  }
  if (co_await disk.list(paths.log_directory()) ||
      co_await size_of_file(disk, paths.checkpoint_file())) {
    co_return {};
  }
  co_return fail(std::errc::invalid_argument,
                 "{} is not a store: it has neither commitlog/ nor ramjet/checkpoint",
                 paths.root());
}

Task<Result<void>> read_own_files(StoppedStore& store) {
  LastRun& last_run = store.last_run;
  const auto mark = co_await read_state_file(store.disk, store.layout.synced_mark_file());
  if (mark) last_run.synced_end = decode_mark(mark->value_or("")).value_or(0);
  const auto confirmed = co_await read_state_file(store.disk, store.layout.confirmed_mark_file());
  if (confirmed && confirmed->has_value())
    last_run.confirmed_end = decode_mark(**confirmed).value_or(0);

  const auto bytes = co_await read_state_file(store.disk, store.layout.checkpoint_file());
  if (!bytes) co_return pass_on(bytes);
  auto checkpoint = bytes->has_value() ? decode_checkpoint(**bytes)
                                       : fail(std::errc::bad_message, "it is missing");
  if (checkpoint) {
    last_run.synced_end = std::max(last_run.synced_end, checkpoint->log_end);
    last_run.checkpoint = std::move(*checkpoint);
  } else if (checkpoint.error().code == std::errc::not_supported) {
    co_return pass_on(checkpoint, "cannot use " + store.layout.checkpoint_file());
  } else {
    store.checkpoint_flaw = checkpoint.error().message;
  }
  co_return {};
}

Task<Result<void>> read_last_run(StoppedStore& store) {
  const Layout& paths = store.layout;
  LastRun& last_run = store.last_run;
  last_run.stopped_cleanly = !co_await size_of_file(store.disk, paths.abort_file());
  last_run.asked_for_rebuild =
      (co_await size_of_file(store.disk, paths.rebuild_file())).has_value();

  const auto names = co_await store.disk.list(paths.log_directory());
  if (!names && !is_missing(names.error())) co_return pass_on(names);
  for (const std::string& name : names.value_or(Names())) {
    if (const auto start = position_in(name)) last_run.segments.push_back(*start);
  }

  const auto theirs = co_await read_state_file(store.disk, paths.rocketmq_checkpoint_file());
  if (!theirs) co_return pass_on(theirs);
  if (!theirs->has_value()) co_return co_await read_own_files(store);
  last_run.rocketmq = {.synced_time_ms = synced_time_in(**theirs)};
  co_return {};
}

/// The size of the largest of a few numbered files, `depth` folders down; 0 if there are none.
Task<std::int64_t> largest_file_under(Disk& disk, std::string folder, int depth) {
  constexpr std::size_t samples = 8;
  Names names = (co_await disk.list(folder)).value_or(Names());
  if (depth == 0) std::erase_if(names, [](const auto& name) { return !position_in(name); });
  names.resize(std::min(names.size(), samples));
  std::int64_t largest = 0;
  for (const std::string& name : names) {
    const std::string path = folder + "/" + name;
    largest = std::max(largest, depth > 0 ? co_await largest_file_under(disk, path, depth - 1)
                                          : (co_await size_of_file(disk, path)).value_or(0));
  }
  co_return largest;
}

Task<Result<void>> find_sizes(StoppedStore& store, std::int64_t segment_size) {
  const Layout paths = store.layout;
  std::vector<LogOffset>& segments = store.last_run.segments;
  const auto is_stray = [&](LogOffset start) { return store.layout.segment_start(start) != start; };
  if (const auto& checkpoint = store.last_run.checkpoint) {
    store.layout = Layout(paths.root(), checkpoint->segment_size,
                          checkpoint->entries_per_queue_file * Layout::queue_entry_bytes);
    std::erase_if(segments, is_stray);
    co_return {};
  }

  store.size_is_a_guess = segment_size == 0 && segments.size() == 1;
  const auto largest = co_await largest_file_under(store.disk, paths.log_directory(), 0);
  if (segment_size == 0) segment_size = largest;
  const auto queue_file_size = co_await largest_file_under(store.disk, paths.queues_directory(), 2);
  const Options defaults;
  store.layout = Layout(paths.root(), segment_size > 0 ? segment_size : defaults.segment_size,
                        queue_file_size > 0 ? queue_file_size : defaults.queue_file_size);
  if (segment_size < largest || std::ranges::any_of(segments, is_stray)) {
    co_return segment_size_is_unknown(store.layout);
  }
  co_return {};
}

}  // namespace

Task<Result<StoppedStore>> open_stopped_store(Disk& disk, std::string root, Access access,
                                              std::int64_t segment_size) {
  while (root.size() > 1 && root.ends_with('/')) root.pop_back();
  StoppedStore store{.disk = disk, .layout = Layout(root, 0, 0)};
  if (const auto known = co_await recognise(disk, store.layout); !known) co_return pass_on(known);
  auto lock = co_await run_blocking([&] { return lock_store(root, access); });
  if (!lock) co_return pass_on(lock);
  store.lock = std::move(*lock);

  auto done = co_await read_last_run(store);
  if (done) done = co_await find_sizes(store, segment_size);
  if (!done) co_return pass_on(done);
  co_return std::move(store);
}

Task<Result<std::int64_t>> size_of_file(Disk& disk, std::string path) {
  const auto file = co_await disk.open(std::move(path), OpenMode::read);
  if (!file) co_return pass_on(file);
  co_return co_await (*file)->size();
}

Failure segment_size_is_unknown(const Layout& layout) {
  return fail(std::errc::invalid_argument,
              "the store in {} does not fit segments of {} bytes: give their size with "
              "--segment-size",
              layout.root(), layout.segment_size());
}

}  // namespace ramjet::store::offline
