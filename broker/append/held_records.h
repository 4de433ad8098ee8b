#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "broker/append/queue_cursor.h"
#include "protocol/record.h"
#include "runtime/units.h"
#include "store/store.h"

namespace ramjet::broker {

/// As many held messages as one step works on. A step must not hold up its core, or the sends that
/// wait behind it for the writer.
class HeldRecords {
 public:
  static constexpr std::size_t max_count = 512;
  static constexpr std::size_t max_bytes = 512_KiB;

  bool is_full() const { return entries_.size() >= max_count || bytes_ >= max_bytes; }
  void add(store::LogOffset log_offset, std::int32_t size);

  /// Adds the first entries until it is full, and takes those off the span. Yields them.
  std::span<const QueueCursor::Entry> fill_from(std::span<const QueueCursor::Entry>& entries);

  /// Await it once, after the last add().
  Task<Result<void>> read(store::Store& store);

  /// One for each add(): the record, or that it is damaged or has gone with its segment.
  const std::vector<Result<protocol::RecordView>>& records() const { return records_; }

 private:
  /// Yields which of them have gone. The buffer gets the others.
  Task<Result<std::vector<bool>>> read_bytes(store::LogReader& reader);

  std::vector<store::QueueEntry> entries_;
  std::size_t bytes_ = 0;
  Buffer buffer_;
  std::vector<Result<protocol::RecordView>> records_;
};

}  // namespace ramjet::broker
