#include "store/log_reader.h"

#include <algorithm>
#include <cstring>

#include "protocol/record.h"
#include "store/framing.h"

namespace ramjet::store {
namespace {

/// In the file cache, where queues go by their numbers.
constexpr std::uint64_t log_owner = UINT64_MAX;

/// Neighbours in the log are never in two segments, since a blank ends each.
void add_or_merge(std::vector<Extent>& extents, std::uint64_t offset, std::span<char> into) {
  if (!extents.empty()) {
    Extent& last = extents.back();
    if (last.offset + last.into.size() == offset &&
        last.into.data() + last.into.size() == into.data()) {
      last.into = {last.into.data(), last.into.size() + into.size()};
      return;
    }
  }
  extents.push_back({offset, into});
}

}  // namespace

std::span<char> TailView::piece_at(LogOffset offset, std::size_t limit) const {
  const std::span<char> chunk(chunks[offset / chunk_bytes - start / chunk_bytes], chunk_bytes);
  const std::span<char> rest = chunk.subspan(offset % chunk_bytes);
  return rest.first(std::min(rest.size(), limit));
}

Task<Result<Buffer>> LogReader::read(std::span<const QueueEntry> entries) {
  std::size_t total_bytes = 0;
  for (const QueueEntry& entry : entries) total_bytes += entry.size;
  Buffer bytes;
  bytes.reserve(total_bytes);

  std::vector<Extent> extents;
  for (const QueueEntry& entry : entries) {
    const std::span<char> into(bytes.extend(entry.size), entry.size);
    if (copy_from_tail(entry.log_offset, into)) continue;
    extents.reserve(entries.size());
    add_or_merge(extents, entry.log_offset, into);
  }
  if (!extents.empty()) {
    if (const auto read = co_await read_files(extents); !read) co_return pass_on(read);
  }
  co_return std::move(bytes);
}

Task<Result<std::int64_t>> LogReader::store_time_of(QueueEntry entry) {
  entry.size = protocol::record_head_bytes;
  const auto head = co_await read({&entry, 1});
  if (!head) co_return pass_on(head);
  if (!has_record_magic(head->data()) || !has_own_offset(head->data(), entry.log_offset)) {
    co_return damaged(entry, "no record starts there");
  }
  co_return protocol::store_time_of(head->data());
}

void LogReader::forget_below(LogOffset start) {
  start_ = start;
  files_.forget(log_owner);
}

bool LogReader::copy_from_tail(LogOffset offset, std::span<char> into) const {
  if (offset < tail_.start || offset + std::ssize(into) > tail_.end()) return false;
  while (!into.empty()) {
    const std::span<char> piece = tail_.piece_at(offset, into.size());
    std::memcpy(into.data(), piece.data(), piece.size());
    into = into.subspan(piece.size());
    offset += std::ssize(piece);
  }
  return true;
}

/// Takes extents of the log, and turns them into extents of its segments as it goes.
Task<Result<void>> LogReader::read_files(std::span<Extent> extents) {
  const auto segment_size = static_cast<std::uint64_t>(layout_.segment_size());
  while (!extents.empty()) {
    const LogOffset start = layout_.segment_start(static_cast<LogOffset>(extents[0].offset));
    if (start < start_) {
      co_return fail(std::errc::result_out_of_range, "the message at log offset {} has expired",
                     extents[0].offset);
    }
    std::size_t count = 0;
    while (count < extents.size() && extents[count].offset - start < segment_size) {
      extents[count++].offset -= start;
    }

    const FileCache::Key key{log_owner, start};
    Result<std::shared_ptr<File>> file = files_.find(key);
    if (*file == nullptr) file = co_await files_.open(key, layout_.segment_file(start));
    // Or the open file would keep its space from being freed.
    if (start < start_) files_.forget(log_owner);
    if (!file) co_return pass_on(file);
    if (auto read = co_await (*file)->read_all(extents.first(count)); !read) co_return read;
    extents = extents.subspan(count);
  }
  co_return {};
}

}  // namespace ramjet::store
