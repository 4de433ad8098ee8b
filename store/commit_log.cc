#include "store/commit_log.h"

#include <algorithm>
#include <array>

#include "protocol/record.h"
#include "runtime/log.h"
#include "store/framing.h"

namespace ramjet::store {
namespace {

constexpr Duration allocation_retry_delay = 200ms;

/// For a larger sync, writing each block twice costs more than paving saves.
constexpr LogOffset small_sync_bytes = 64_KiB;

/// Never changed. Were it const, it would take room in the program's file.
alignas(direct_block_bytes) std::array<char, 256_KiB> paving{};

}  // namespace

CommitLog::CommitLog(Disk& disk, const Layout& layout, const Options& options,
                     PerCore<LogReader>& readers)
    : disk_(disk),
      layout_(layout),
      is_direct_(options.writes == Writes::direct),
      discards_(options.discards_log),
      may_pave_(options.flush == Flush::sync),
      tail_(readers) {
  RAMJET_ASSERT(!is_direct_ || layout.segment_size() % direct_block_bytes == 0);
}

Task<Result<void>> CommitLog::resume_at(LogOffset end) {
  co_await allocating_ahead_.drain();
  const auto rewritten = co_await read_rewritten_before(end);
  if (!rewritten) co_return pass_on(rewritten);
  tail_.restart_at(start_of_write_at(end));
  tail_.append(rewritten->view());
  written_end_ = synced_end_ = paved_end_ = end;
  segments_.clear();
  allocated_end_ = layout_.segment_start(end);

  const auto names = co_await disk_.list(layout_.log_directory());
  if (!names) co_return pass_on(names);
  existing_end_ = allocated_end_;
  while (std::ranges::binary_search(*names, file_name_at(existing_end_)))
    existing_end_ += layout_.segment_size();
  allocate_ahead();
  co_return {};
}

/// The format has no padding, so a direct write repeats what its first block holds already.
LogOffset CommitLog::start_of_write_at(LogOffset offset) const {
  return is_direct_ ? offset - offset % direct_block_bytes : offset;
}

Task<Result<Buffer>> CommitLog::read_rewritten_before(LogOffset end) {
  const LogOffset start = start_of_write_at(end);
  Buffer bytes;
  if (start == end) co_return std::move(bytes);
  bytes.extend(end - start);
  const auto segment = co_await disk_.open(layout_.segment_file(end), OpenMode::read);
  if (!segment) co_return pass_on(segment);
  const auto read = co_await (*segment)->read(start - layout_.segment_start(end), bytes.span());
  if (!read) co_return pass_on(read);
  co_return std::move(bytes);
}

Task<Result<void>> CommitLog::truncate(LogOffset end) {
  co_await allocating_ahead_.drain();
  const auto names = co_await disk_.list(layout_.log_directory());
  if (!names) co_return pass_on(names);

  Result<void> done = co_await remove_draft();
  for (const std::string& name : *names) {
    if (done && position_in(name) > end)
      done = co_await disk_.remove(layout_.log_directory() + "/" + name);
  }
  if (done) done = co_await disk_.sync_directory(layout_.log_directory());

  const LogOffset kept_bytes = end - layout_.segment_start(end);
  // This one goes last. If it is the log's first, one that outlived it would pass for the start.
  if (done && kept_bytes == 0) {
    done = co_await disk_.remove(layout_.segment_file(end));
    if (done) done = co_await disk_.sync_directory(layout_.log_directory());
  } else if (done) {
    const auto last = co_await disk_.open(layout_.segment_file(end), OpenMode::write);
    if (!last) co_return pass_on(last);
    done = co_await (*last)->resize(kept_bytes);
    if (done) done = co_await (*last)->resize(layout_.segment_size());
    if (done) done = co_await (*last)->sync();
  }
  if (done) done = co_await resume_at(end);
  co_return done;
}

std::size_t CommitLog::max_append_bytes() const {
  return layout_.segment_size() - protocol::blank_bytes;
}

/// Where that many bytes would go: every segment keeps room for the blank that ends it.
LogOffset CommitLog::place_for(std::size_t bytes) const {
  const LogOffset limit = layout_.segment_end(end());
  return std::cmp_less_equal(bytes + protocol::blank_bytes, limit - end()) ? end() : limit;
}

bool CommitLog::has_room_for(std::size_t bytes, std::int64_t spare) const {
  return std::cmp_less(bytes + spare, allocated_end_ - end()) && place_for(bytes) == end();
}

Task<Result<void>> CommitLog::make_room_for(std::size_t bytes, std::int64_t spare) {
  RAMJET_ASSERT(bytes <= max_append_bytes());
  co_return co_await allocate_through(place_for(bytes) + static_cast<LogOffset>(bytes) + spare);
}

Task<Result<void>> CommitLog::allocate_for(std::size_t bytes) {
  const LogOffset last = end() + static_cast<LogOffset>(bytes) - 1;
  if (last < allocated_end_) co_return {};
  co_return co_await allocate_through(last);
}

void CommitLog::end_segment_unless_it_holds(std::size_t bytes) {
  if (place_for(bytes) == end()) return;
  tail_.append(encode_blank(layout_.segment_end(end()) - end()));
}

Task<Result<void>> CommitLog::write() {
  if (discards_) written_end_ = end();
  const LogOffset padded_end = is_direct_ ? tail_.pad_to_block() : end();
  while (written_end_ < end()) {
    const LogOffset segment = layout_.segment_start(written_end_);
    const LogOffset start = start_of_write_at(written_end_);
    const LogOffset stop = std::min(padded_end, layout_.segment_end(segment));
    pieces_.clear();
    tail_.collect(start, stop, pieces_);
    if (is_paving_) pave_from(stop, layout_.segment_end(segment));
    auto written = co_await segments_.at(segment)->write_all(start - segment, pieces_);
    if (!written) co_return written;
    written_end_ = std::min(stop, end());
  }
  tail_.publish();
  allocate_ahead();
  co_return {};
}

/// A sync after the first write to a reserved block must record that it is in use, which is a
/// second trip to the disk. So one write takes zeros along, and spares later syncs that trip.
void CommitLog::pave_from(LogOffset start, LogOffset limit) {
  if (start <= paved_end_) return;
  // Small segments are paved in steps too, so that tests with them meet what large ones do.
  const LogOffset quarter = layout_.segment_size() / 4 / direct_block_bytes * direct_block_bytes;
  const LogOffset step = std::clamp(quarter, direct_block_bytes, std::ssize(paving));
  paved_end_ = std::min(start + step, limit);
  if (paved_end_ > start) pieces_.emplace_back(paving.data(), paved_end_ - start);
}

Task<Result<void>> CommitLog::sync() {
  const LogOffset target = written_end_;
  is_paving_ = may_pave_ && target - synced_end_ < small_sync_bytes;
  while (synced_end_ < target) {
    const LogOffset start = layout_.segment_start(synced_end_);
    if (auto synced = co_await segments_.at(start)->sync(); !synced) co_return synced;
    synced_end_ = std::min(target, layout_.segment_end(start));
    if (synced_end_ == layout_.segment_end(start)) segments_.erase(start);
  }
  co_return {};
}

Task<void> CommitLog::close() {
  co_await allocating_ahead_.drain();
  co_await tail_.close();
  segments_.clear();
}

/// Starts on the next segment when the last is half full, so that no append waits for it.
void CommitLog::allocate_ahead() {
  if (allocated_end_ - end() > layout_.segment_size() / 2) return;
  if (allocating_ahead_.running() == 0) allocating_ahead_.spawn(allocate_in_background());
}

/// A failure is logged, and an append that needs the segment will try again.
Task<void> CommitLog::allocate_in_background() {
  std::ignore = co_await allocate_through(allocated_end_);
}

Task<Result<void>> CommitLog::allocate_through(LogOffset offset) {
  const Semaphore::Permit alone = co_await allocating_.acquire();
  while (allocated_end_ <= offset) {
    if (allocation_failure_ && now() < allocation_retry_) co_return Failure(*allocation_failure_);
    Result<void> done;
    if (allocated_end_ >= existing_end_) done = co_await create_segment(allocated_end_);
    if (done) done = co_await open_segment(allocated_end_);
    if (!done) {
      if (!allocation_failure_) log::warn("the log cannot grow: {}", done.error().message);
      allocation_failure_ = done.error();
      allocation_retry_ = now() + allocation_retry_delay;
      co_return done;
    }
    if (std::exchange(allocation_failure_, std::nullopt)) log::info("the log can grow again");
  }
  co_return {};
}

/// A segment gets its name only once it has its size: RocketMQ cannot load a short one.
Task<Result<void>> CommitLog::create_segment(LogOffset start) {
  const auto draft = co_await disk_.open(draft_path(), OpenMode::write);
  if (!draft) co_return pass_on(draft);
  File& file = **draft;
  auto done = co_await (discards_ ? file.resize(layout_.segment_size())
                                  : file.allocate(layout_.segment_size()));
  if (done) done = co_await file.sync();
  if (done) done = co_await disk_.rename(draft_path(), layout_.segment_file(start));
  if (done) done = co_await disk_.sync_directory(layout_.log_directory());
  // What a failed allocation did get would keep a nearly full disk full.
  if (!done) std::ignore = co_await remove_draft();
  co_return done;
}

Task<Result<void>> CommitLog::open_segment(LogOffset start) {
  auto file = co_await disk_.open(layout_.segment_file(start),
                                  is_direct_ ? OpenMode::write_direct : OpenMode::write);
  if (!file) co_return pass_on(file);
  if (start < existing_end_) {
    if (auto done = co_await (*file)->allocate(layout_.segment_size()); !done) co_return done;
  }
  segments_.emplace(start, std::move(*file));
  allocated_end_ = layout_.segment_end(start);
  co_return {};
}

}  // namespace ramjet::store
