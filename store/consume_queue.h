#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/file_cache.h"
#include "store/ids.h"

namespace ramjet::store {

/// One queue's index into the log, on the core that owns the queue. Its newest entries are in
/// memory only, and its files trail the log: recovery rebuilds what they lack.
class ConsumeQueue {
 public:
  static constexpr std::size_t entry_bytes = 20;
  static constexpr QueueOffset entries_per_file = 300'000;

  /// The files hold the entries before `end`, synced.
  ConsumeQueue(FileCache& files, QueueId id, std::string topic_directory, QueueOffset end);

  QueueId id() const { return id_; }
  QueueOffset end() const { return written_end_ + static_cast<QueueOffset>(unwritten_entries()); }
  std::size_t unwritten_entries() const { return tail_.size() / entry_bytes; }
  bool is_synced() const { return synced_end_ == written_end_; }

  void append(const QueueEntry& entry);

  /// Yields the entries from `start` up to `stop`, which must all exist.
  Task<Result<std::vector<QueueEntry>>> read(QueueOffset start, QueueOffset stop);

  /// Moves the entries of records before `log_end` to the files. One call at a time.
  Task<Result<void>> write_tail(LogOffset log_end);

  /// Syncs what has been written, and the names of new files. One call at a time.
  Task<Result<void>> sync();

 private:
  std::string directory() const;
  std::string file_at(QueueOffset offset) const;
  Task<Result<std::shared_ptr<File>>> open(QueueOffset offset, OpenMode mode);
  Task<Result<void>> read_file(QueueOffset start, QueueOffset stop, std::vector<QueueEntry>& out);
  Task<Result<void>> write_file(QueueOffset stop);

  FileCache& files_;
  const QueueId id_;
  const std::string topic_directory_;
  QueueOffset synced_end_;
  QueueOffset written_end_;
  /// The entries from `written_end_` on, as a file would hold them.
  Buffer tail_;
};

}  // namespace ramjet::store
