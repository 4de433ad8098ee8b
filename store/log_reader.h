#pragma once

#include <span>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/file_cache.h"
#include "runtime/units.h"
#include "store/ids.h"
#include "store/layout.h"
#include "store/record_check.h"

namespace ramjet::store {

/// The newest part of the log, in chunks that each start at a multiple of their size. Bytes that
/// have been written to the log's files never change here.
struct TailView {
  static constexpr std::int64_t chunk_bytes = 1_MiB;

  /// The first chunk holds nothing before this.
  LogOffset start = 0;
  std::vector<char*> chunks;

  LogOffset end() const { return start - start % chunk_bytes + std::ssize(chunks) * chunk_bytes; }

  /// The bytes from `offset` to the end of its chunk, but `limit` at most.
  std::span<char> piece_at(LogOffset offset, std::size_t limit) const;
};

/// One core's way to read the log.
class LogReader {
 public:
  LogReader(const Layout& layout, FileCache& files) : layout_(layout), files_(files) {}

  /// Yields the first `size` bytes at each entry's offset, end to end.
  Task<Result<Buffer>> read(std::span<const QueueEntry> entries);

  /// The bytes must lie in one segment.
  Task<Result<Buffer>> read(LogOffset offset, std::size_t size) {
    const QueueEntry stretch{offset, static_cast<std::int32_t>(size)};
    co_return co_await read({&stretch, 1});
  }

  /// See check_record().
  Result<protocol::RecordView> check(std::string_view bytes, const QueueEntry& entry) const {
    return check_record(layout_, bytes, entry);
  }

  Failure damaged(const QueueEntry& entry, std::string_view flaw) const {
    return log_is_damaged(layout_, entry.log_offset, flaw);
  }

  /// Reads only the record's head, and fails if that is not one.
  Task<Result<std::int64_t>> store_time_of(QueueEntry entry);

  /// Lets go of the segments before `start`. Reading them then fails with result_out_of_range.
  void forget_below(LogOffset start);

  /// Once this returns, the reader has let go of the view before.
  void show_tail(TailView tail) { tail_ = std::move(tail); }

 private:
  bool copy_from_tail(LogOffset offset, std::span<char> into) const;
  Task<Result<void>> read_files(std::span<Extent> extents);

  const Layout& layout_;
  FileCache& files_;
  LogOffset start_ = 0;
  TailView tail_;
};

}  // namespace ramjet::store
