#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/disk.h"
#include "store/layout.h"

namespace ramjet::store::offline {

bool is_all_zeros(std::string_view bytes);

/// Reads any part of a log that may be in any state. What is missing or unreadable reads as zeros.
class LogWindow {
 public:
  LogWindow(Disk& disk, const Layout& layout, std::size_t read_ahead)
      : disk_(disk), layout_(layout), read_ahead_(read_ahead) {}

  /// Yields at least that many bytes, or all up to the segment's end. They last until the next
  /// call.
  Task<Result<std::string_view>> at(LogOffset offset, std::size_t bytes);

  /// The same, with all of the record that claims to start there.
  Task<Result<std::string_view>> record_at(LogOffset offset);

  /// Why some of these bytes, which the last call yielded, are not the disk's. Empty if all are.
  std::string absence(LogOffset offset, std::size_t bytes) const;

 private:
  Task<Result<void>> enter_segment(LogOffset offset);
  Task<Result<void>> load(LogOffset offset, std::size_t bytes);
  Task<Result<void>> load_by_pages(std::int64_t bytes);

  Disk& disk_;
  const Layout& layout_;
  const std::size_t read_ahead_;

  LogOffset segment_start_ = -1;
  /// Null if the segment is missing.
  std::unique_ptr<File> segment_;
  LogOffset file_end_ = 0;

  LogOffset block_start_ = 0;
  Buffer block_;
  /// Where each unreadable page of the block ends, in order.
  std::vector<LogOffset> bad_page_ends_;
};

}  // namespace ramjet::store::offline
