#pragma once

#include <optional>

#include "protocol/record.h"
#include "runtime/buffer.h"
#include "store/index/blocking_file.h"
#include "store/layout.h"

namespace ramjet::store::index {

/// Reads records for what they say about themselves, and blocks. It leaves large bodies unread,
/// and checks none.
class LogSkimmer {
 public:
  /// It reads `block_bytes` at a time, so that the records which follow need no read.
  LogSkimmer(const Layout& layout, std::size_t block_bytes)
      : layout_(layout), block_bytes_(block_bytes), read_ahead_(block_bytes) {}

  /// Yields nothing for the blank that ends a segment, and fails with bad_message if no record
  /// starts there. Reads nothing from `end` on. The record lasts until the next call.
  Result<std::optional<protocol::RecordView>> record_at(LogOffset offset, LogOffset end);

  // Both are for a place where record_at() has found damage.

  /// Whether a record's magic number or its own offset is still there.
  Result<bool> has_trace_of_record(LogOffset offset, LogOffset end);

  /// The next place that has both; or else the segment's end, or `end` if that comes first.
  Result<LogOffset> next_record_after(LogOffset offset, LogOffset end);

 private:
  std::string_view loaded_from(LogOffset offset) const;
  Result<void> load(LogOffset offset, std::size_t bytes, LogOffset end);
  Result<void> load_without_body(LogOffset offset, std::size_t size);
  Result<void> read(LogOffset offset, std::span<char> into);

  const Layout& layout_;
  const std::size_t block_bytes_;
  std::size_t read_ahead_;

  std::optional<BlockingFile> segment_;
  LogOffset segment_start_ = 0;
  Buffer block_;
  LogOffset block_start_ = 0;
};

}  // namespace ramjet::store::index
