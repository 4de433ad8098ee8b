#include "store/queue_files.h"

#include <libdeflate.h>

#include <algorithm>

#include "runtime/big_endian.h"
#include "store/framing.h"

namespace ramjet::store {
namespace {

constexpr QueueOffset entries_per_read = 12'800;

}  // namespace

void encode_entry(Buffer& out, const QueueEntry& entry) {
  char* next = store_big_endian(out.extend(Layout::queue_entry_bytes), entry.log_offset);
  store_big_endian(store_big_endian(next, entry.size), entry.tag_code);
}

QueueEntry decode_entry(const char* bytes) {
  return {load_big_endian<LogOffset>(bytes), load_big_endian<std::int32_t>(bytes + 8),
          load_big_endian<std::int64_t>(bytes + 12)};
}

bool is_plausible(const QueueEntry& entry) {
  return entry.log_offset >= 0 && std::cmp_greater_equal(entry.size, min_record_bytes) &&
         std::cmp_less_equal(entry.size, max_record_bytes);
}

std::uint32_t extend_checksum(std::uint32_t checksum, std::string_view entries) {
  return libdeflate_crc32(checksum, entries.data(), entries.size());
}

std::size_t file_count(QueueRange range, QueueOffset entries_per_file) {
  return (range.max + entries_per_file - 1) / entries_per_file - range.min / entries_per_file;
}

std::string QueueFiles::directory() const {
  return fmt::format("{}/{}", layout_.topic_directory(topic_), id_.index);
}

std::string QueueFiles::file_at(QueueOffset offset) const {
  return directory() + "/" + file_name_at(file_start(offset) * Layout::queue_entry_bytes);
}

std::uint64_t QueueFiles::position_in_file(QueueOffset offset) const {
  return offset % entries_per_file() * Layout::queue_entry_bytes;
}

Task<Result<std::shared_ptr<File>>> QueueFiles::open(QueueOffset offset, OpenMode mode) {
  if (cache_ == nullptr) co_return co_await disk_.open(file_at(offset), mode);
  const FileCache::Key key{id_.number(), file_start(offset), mode};
  if (auto file = cache_->find(key)) co_return file;
  co_return co_await cache_->open(key, file_at(offset));
}

Task<Result<Buffer>> QueueFiles::read(QueueOffset start, QueueOffset stop) {
  const auto file = co_await open(start, OpenMode::read);
  if (!file) co_return pass_on(file);
  Buffer bytes;
  bytes.extend((stop - start) * Layout::queue_entry_bytes);
  const auto read = co_await (*file)->read(position_in_file(start), bytes.span());
  if (!read) co_return pass_on(read);
  co_return std::move(bytes);
}

Task<Result<void>> QueueFiles::write(QueueOffset start, std::string_view entries, bool sets_size) {
  auto file = co_await open(start, OpenMode::write);
  if (!file && is_missing(file.error())) {
    if (auto made = co_await disk_.make_directories(directory()); !made) co_return made;
    file = co_await open(start, OpenMode::write);
  }
  if (!file) co_return pass_on(file);
  Result<void> done;
  if (sets_size) done = co_await (*file)->resize(entries_per_file() * Layout::queue_entry_bytes);
  if (done) done = co_await (*file)->write(position_in_file(start), entries);
  co_return done;
}

Task<Result<std::uint32_t>> QueueFiles::checksum_up_to(QueueOffset stop) {
  std::uint32_t checksum = empty_checksum;
  for (QueueOffset next = file_start(stop - 1); next < stop; next += entries_per_read) {
    const auto entries = co_await read(next, std::min(stop, next + entries_per_read));
    if (!entries) co_return pass_on(entries);
    checksum = extend_checksum(checksum, entries->view());
  }
  co_return checksum;
}

Task<Result<Checksums>> QueueFiles::checksums_of(QueueRange range) {
  Checksums checksums;
  for (QueueOffset next = file_start(range.min); next < range.max; next = file_end(next)) {
    const auto checksum = co_await checksum_up_to(std::min(range.max, file_end(next)));
    if (!checksum) co_return pass_on(checksum);
    checksums.push_back(*checksum);
  }
  co_return std::move(checksums);
}

Task<Result<void>> QueueFiles::sync(QueueOffset start, QueueOffset stop, bool are_new) {
  const bool has_new_file = are_new || file_start(stop - 1) >= start;
  for (QueueOffset next = start; next < stop; next = file_end(next)) {
    // Opening it to write could bring back a file of a topic that has just been dropped.
    const auto file = co_await open(next, OpenMode::read);
    if (!file) co_return pass_on(file);
    if (auto synced = co_await (*file)->sync(); !synced) co_return synced;
  }
  Result<void> done;
  if (has_new_file) done = co_await disk_.sync_directory(directory());
  if (done && are_new) {
    done = co_await disk_.sync_directory(layout_.topic_directory(topic_));
  }
  co_return done;
}

Task<Result<void>> QueueFiles::remove_files_outside(QueueRange range) {
  const auto names = co_await disk_.list(directory());
  if (!names) co_return pass_on(names);
  const std::int64_t first =
      file_start(std::min(range.min, range.max - 1)) * Layout::queue_entry_bytes;
  for (const std::string& name : *names) {
    const std::optional<std::int64_t> position = position_in(name);
    if (!position || (*position >= first && *position < range.max * Layout::queue_entry_bytes &&
                      *position % (entries_per_file() * Layout::queue_entry_bytes) == 0)) {
      continue;
    }
    if (auto removed = co_await disk_.remove(directory() + "/" + name); !removed) co_return removed;
  }
  if (cache_ != nullptr) cache_->forget(id_.number());
  co_return {};
}

Task<Result<void>> QueueFiles::zero_from(QueueOffset end) {
  const auto file = co_await open(end - 1, OpenMode::write);
  if (!file) co_return pass_on(file);
  auto done = co_await (*file)->resize(position_in_file(end - 1) + Layout::queue_entry_bytes);
  if (done) done = co_await (*file)->resize(entries_per_file() * Layout::queue_entry_bytes);
  co_return done;
}

/// RocketMQ's own blank would not do as a last entry: it takes its huge size for the log's end.
Task<Result<void>> QueueFiles::mark_expired(QueueOffset offset) {
  Buffer bytes;
  encode_entry(bytes, {.size = 1});
  co_return co_await write(offset, bytes.view(), true);
}

Task<Result<std::optional<QueueFiles::Last>>> QueueFiles::find_last() {
  const auto names = co_await disk_.list(directory());
  if (!names) co_return pass_on(names);
  for (auto name = names->rbegin(); name != names->rend(); ++name) {
    const std::optional<std::int64_t> position = position_in(*name);
    if (!position) continue;
    auto last = co_await find_last_in(*position);
    if (!last || last->has_value()) co_return last;
  }
  co_return std::nullopt;
}

Task<Result<std::optional<QueueFiles::Last>>> QueueFiles::find_last_in(std::int64_t file_position) {
  const auto file =
      co_await disk_.open(directory() + "/" + file_name_at(file_position), OpenMode::read);
  if (!file) co_return pass_on(file);
  const auto size = co_await (*file)->size();
  if (!size) co_return pass_on(size);
  const QueueOffset count = static_cast<std::int64_t>(*size) / Layout::queue_entry_bytes;

  std::optional<Last> last;
  Buffer block;
  // Most queues are short, so the reads start small.
  for (QueueOffset next = 0, step = 200; next < count; step = entries_per_read) {
    block.clear();
    block.extend(std::min(step, count - next) * Layout::queue_entry_bytes);
    const auto read = co_await (*file)->read(next * Layout::queue_entry_bytes, block.span());
    if (!read) co_return pass_on(read);
    for (std::size_t at = 0; at < block.size(); at += Layout::queue_entry_bytes, ++next) {
      const QueueEntry entry = decode_entry(block.data() + at);
      const bool is_used = entry.log_offset >= 0 && entry.size > 0;
      if (!is_used && last) co_return last;
      if (is_used) last = {file_position / Layout::queue_entry_bytes + next, entry};
    }
  }
  co_return last;
}

}  // namespace ramjet::store
