#pragma once

#include <memory>
#include <optional>
#include <string>

#include "protocol/record.h"
#include "runtime/buffer.h"
#include "runtime/disk.h"
#include "store/layout.h"

namespace ramjet::store {

/// Walks the log's files from a record's start to the first thing that is not a sound record.
class LogScanner {
 public:
  /// Past `synced_end` it looks for torn writes, and believes only the disk: it syncs each segment,
  /// since a killed process leaves its last writes in memory, and reads past the page cache.
  LogScanner(Disk& disk, const Layout& layout, LogOffset start, LogOffset synced_end = INT64_MAX)
      : disk_(disk), layout_(layout), synced_end_(synced_end), position_(start) {}

  /// Yields nothing at the end, and fails only if the disk does. The record lasts until the next
  /// call.
  Task<Result<std::optional<protocol::RecordView>>> next();

  /// Where the next record would start.
  LogOffset position() const { return position_; }

  /// At the end, what is wrong with the bytes there. Empty if they are zeros, or there are none.
  const std::string& flaw() const { return flaw_; }

 private:
  Task<Result<void>> load(std::size_t bytes);
  Task<Result<void>> enter_segment();
  std::optional<protocol::RecordView> take_record();

  Disk& disk_;
  const Layout& layout_;
  const LogOffset synced_end_;
  LogOffset position_;
  std::string flaw_;

  std::unique_ptr<File> segment_;
  /// Where the segment's file ends. A crash while its tail was being cut leaves it short.
  LogOffset file_end_ = 0;
  Buffer block_;
  /// The part of `block_` from `position_` on.
  std::string_view unread_;
};

}  // namespace ramjet::store
