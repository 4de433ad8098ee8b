#include "store/consume_queue.h"

#include <algorithm>

#include "protocol/record.h"
#include "runtime/big_endian.h"
#include "runtime/units.h"
#include "store/layout.h"

namespace ramjet::store {
namespace {

constexpr std::size_t entry_bytes = ConsumeQueue::entry_bytes;
constexpr QueueOffset entries_per_file = ConsumeQueue::entries_per_file;

QueueOffset file_start(QueueOffset offset) { return offset - offset % entries_per_file; }
QueueOffset file_end(QueueOffset offset) { return file_start(offset) + entries_per_file; }
std::uint64_t position_in_file(QueueOffset offset) {
  return offset % entries_per_file * entry_bytes;
}

QueueEntry decode_entry(const char* bytes) {
  return {load_big_endian<LogOffset>(bytes), load_big_endian<std::int32_t>(bytes + 8),
          load_big_endian<std::int64_t>(bytes + 12)};
}

/// A damaged file must not have us reserve gigabytes for a record.
bool is_plausible(const QueueEntry& entry) {
  return entry.log_offset >= 0 && std::cmp_greater(entry.size, protocol::record_fixed_bytes) &&
         std::cmp_less_equal(entry.size, 16_MiB);
}

}  // namespace

ConsumeQueue::ConsumeQueue(FileCache& files, QueueId id, std::string topic_directory,
                           QueueOffset end)
    : files_(files),
      id_(id),
      topic_directory_(std::move(topic_directory)),
      synced_end_(end),
      written_end_(end) {}

void ConsumeQueue::append(const QueueEntry& entry) {
  char* next = store_big_endian(tail_.extend(entry_bytes), entry.log_offset);
  store_big_endian(store_big_endian(next, entry.size), entry.tag_code);
}

Task<Result<std::vector<QueueEntry>>> ConsumeQueue::read(QueueOffset start, QueueOffset stop) {
  RAMJET_ASSERT(0 <= start && start <= stop && stop <= end());
  std::vector<QueueEntry> entries;
  entries.reserve(stop - start);
  // More of the tail may move to the files during each read.
  while (start < std::min(stop, written_end_)) {
    const QueueOffset reach = std::min({stop, written_end_, file_end(start)});
    if (const auto read = co_await read_file(start, reach, entries); !read) co_return pass_on(read);
    start = reach;
  }
  for (; start < stop; ++start) {
    entries.push_back(decode_entry(tail_.data() + (start - written_end_) * entry_bytes));
  }
  co_return std::move(entries);
}

Task<Result<void>> ConsumeQueue::write_tail(LogOffset log_end) {
  std::size_t count = unwritten_entries();
  while (count > 0 &&
         decode_entry(tail_.data() + (count - 1) * entry_bytes).log_offset >= log_end) {
    --count;
  }
  const QueueOffset stop = written_end_ + static_cast<QueueOffset>(count);
  while (written_end_ < stop) {
    auto written = co_await write_file(std::min(stop, file_end(written_end_)));
    if (!written) co_return written;
  }
  co_return {};
}

Task<Result<void>> ConsumeQueue::sync() {
  Disk& disk = files_.disk();
  const QueueOffset target = written_end_;
  while (synced_end_ < target) {
    // Opening it to write could bring back a file of a topic that has just been dropped.
    const auto file = co_await open(synced_end_, OpenMode::read);
    if (!file) co_return pass_on(file);
    auto done = co_await (*file)->sync();
    const bool file_is_new = synced_end_ == file_start(synced_end_);
    if (done && file_is_new) done = co_await disk.sync_directory(directory());
    if (done && synced_end_ == 0) done = co_await disk.sync_directory(topic_directory_);
    if (!done) co_return done;
    synced_end_ = std::min(target, file_end(synced_end_));
  }
  co_return {};
}

std::string ConsumeQueue::directory() const {
  return fmt::format("{}/{}", topic_directory_, id_.index);
}

std::string ConsumeQueue::file_at(QueueOffset offset) const {
  return directory() + "/" + file_name_at(file_start(offset) * std::int64_t{entry_bytes});
}

Task<Result<std::shared_ptr<File>>> ConsumeQueue::open(QueueOffset offset, OpenMode mode) {
  const FileCache::Key key{id_.number(), file_start(offset), mode};
  if (auto file = files_.find(key)) co_return file;
  co_return co_await files_.open(key, file_at(offset));
}

Task<Result<void>> ConsumeQueue::read_file(QueueOffset start, QueueOffset stop,
                                           std::vector<QueueEntry>& out) {
  const auto file = co_await open(start, OpenMode::read);
  if (!file) co_return pass_on(file);
  Buffer bytes;
  bytes.extend((stop - start) * entry_bytes);
  if (auto read = co_await (*file)->read(position_in_file(start), bytes.span()); !read) {
    co_return read;
  }
  for (QueueOffset offset = start; offset < stop; ++offset) {
    out.push_back(decode_entry(bytes.data() + (offset - start) * entry_bytes));
    if (!is_plausible(out.back())) {
      co_return fail(std::errc::bad_message, "{} is damaged at byte {}", file_at(offset),
                     position_in_file(offset));
    }
  }
  co_return {};
}

Task<Result<void>> ConsumeQueue::write_file(QueueOffset stop) {
  auto file = co_await open(written_end_, OpenMode::write);
  if (!file && is_missing(file.error())) {
    if (auto made = co_await files_.disk().make_directories(directory()); !made) co_return made;
    file = co_await open(written_end_, OpenMode::write);
  }
  if (!file) co_return pass_on(file);

  // Appends move the tail, so the kernel gets a copy.
  const Buffer bytes(tail_.view().substr(0, (stop - written_end_) * entry_bytes));
  const std::uint64_t position = position_in_file(written_end_);
  Result<void> done;
  if (position == 0) done = co_await (*file)->resize(entries_per_file * entry_bytes);
  if (done) done = co_await (*file)->write(position, bytes.view());
  if (!done) co_return done;

  tail_ = Buffer(tail_.view().substr(bytes.size()));
  written_end_ = stop;
  co_return {};
}

}  // namespace ramjet::store
