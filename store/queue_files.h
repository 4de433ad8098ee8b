#pragma once

#include <absl/container/inlined_vector.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/buffer.h"
#include "runtime/file_cache.h"
#include "store/layout.h"

namespace ramjet::store {

/// A damaged record, or another broker, may name an offset that no file's name could hold.
inline constexpr QueueOffset queue_offset_limit = INT64_MAX / (2 * Layout::queue_entry_bytes);

void encode_entry(Buffer& out, const QueueEntry& entry);
QueueEntry decode_entry(const char* bytes);

/// A damaged file must not have us reserve gigabytes for a record.
bool is_plausible(const QueueEntry& entry);

/// The CRC-32 of a queue's file, up to the queue's end. Zeros in front do not change it, so a queue
/// that starts within a file need not fill what lies before.
inline constexpr std::uint32_t empty_checksum = UINT32_MAX;
std::uint32_t extend_checksum(std::uint32_t checksum, std::string_view entries);
using Checksums = absl::InlinedVector<std::uint32_t, 4>;

/// What a queue's files should hold.
struct QueueState {
  QueueRange range;
  /// For each file from that of `range.min` on, as long as it starts below `range.max`.
  Checksums checksums;
};

/// How many checksums a range has.
std::size_t file_count(QueueRange range, QueueOffset entries_per_file);

/// The files of one queue, by queue offset. It remembers nothing of what is in them.
class QueueFiles {
 public:
  /// Each call opens the files that it needs.
  QueueFiles(Disk& disk, const Layout& layout, std::string topic, std::int32_t index)
      : disk_(disk), layout_(layout), topic_(std::move(topic)), id_{.index = index} {}
  QueueFiles(FileCache& cache, const Layout& layout, std::string topic, QueueId id)
      : disk_(cache.disk()), layout_(layout), cache_(&cache), topic_(std::move(topic)), id_(id) {}

  QueueId id() const { return id_; }
  const std::string& topic() const { return topic_; }
  std::string directory() const;
  std::string file_at(QueueOffset offset) const;

  QueueOffset entries_per_file() const { return layout_.entries_per_queue_file(); }
  QueueOffset file_start(QueueOffset offset) const { return offset - offset % entries_per_file(); }
  QueueOffset file_end(QueueOffset offset) const { return file_start(offset) + entries_per_file(); }

  /// For both, the entries must lie in one file.
  Task<Result<Buffer>> read(QueueOffset start, QueueOffset stop);
  /// With `sets_size`, it also gives the file the size that RocketMQ insists on.
  Task<Result<void>> write(QueueOffset start, std::string_view entries, bool sets_size);

  /// Of one file, from its first entry up to `stop`.
  Task<Result<std::uint32_t>> checksum_up_to(QueueOffset stop);
  Task<Result<Checksums>> checksums_of(QueueRange range);

  /// Syncs the files that hold those entries. With `are_new`, also their names and the queue's.
  Task<Result<void>> sync(QueueOffset start, QueueOffset stop, bool are_new);

  /// Removes the files that hold nothing of the range. The last entry's always stays: once all
  /// have expired, RocketMQ knows the queue's end by nothing else.
  Task<Result<void>> remove_files_outside(QueueRange range);

  /// Zeros what follows in the last entry's file.
  Task<Result<void>> zero_from(QueueOffset end);

  /// Overwrites the entry with one that is below any log that has lost a segment.
  Task<Result<void>> mark_expired(QueueOffset offset);

  struct Last {
    QueueOffset offset = 0;
    QueueEntry entry;
  };
  /// Goes by the files alone, whatever their size.
  Task<Result<std::optional<Last>>> find_last();

 private:
  Task<Result<std::shared_ptr<File>>> open(QueueOffset offset, OpenMode mode);
  Task<Result<std::optional<Last>>> find_last_in(std::int64_t file_position);
  std::uint64_t position_in_file(QueueOffset offset) const;

  Disk& disk_;
  const Layout& layout_;
  FileCache* cache_ = nullptr;
  std::string topic_;
  QueueId id_;
};

}  // namespace ramjet::store
