#pragma once

#include <vector>

#include "runtime/buffer.h"
#include "runtime/semaphore.h"
#include "store/queue_files.h"

namespace ramjet::store {

/// One queue's index into the log, on the core that owns the queue. Its newest entries are in
/// memory only, and its files trail the log: recovery rebuilds what they lack. A file from an
/// earlier run is believed only once its checksum has been seen to match.
class ConsumeQueue {
 public:
  /// The files hold `state`, synced: the entries of the records before `reach` in the log.
  /// A state with no checksums has no files yet, wherever it starts. `verifying` bounds how many
  /// files are read whole at once.
  ConsumeQueue(QueueFiles files, const QueueState& state, LogOffset reach, Semaphore& verifying);

  QueueId id() const { return files_.id(); }
  const std::string& topic() const { return files_.topic(); }
  QueueRange range() const {
    return {min_, written_end_ + static_cast<QueueOffset>(unwritten_entries())};
  }
  std::size_t unwritten_entries() const { return tail_.size() / Layout::queue_entry_bytes; }
  bool is_synced() const { return synced_end_ == written_end_; }

  void append(const QueueEntry& entry) { encode_entry(tail_, entry); }

  /// Yields the entries from `start` up to `stop`, which must be in range.
  Task<Result<std::vector<QueueEntry>>> read(QueueOffset start, QueueOffset stop);

  /// Moves the entries of records before `log_end` to the files. One call at a time.
  Task<Result<void>> write_tail(LogOffset log_end);

  /// Syncs what has been written, and the names of new files. One call at a time.
  Task<Result<void>> sync();

  /// What the files hold now, for a checkpoint.
  QueueState describe();

  // Expiry.

  /// Whether any message may lie before that place in the log.
  bool may_start_before(LogOffset place) const { return min_ < range().max && oldest_ < place; }
  /// No message from `min` on lies before `place`.
  void raise_min(QueueOffset min, LogOffset place);

  /// Files go only once a checkpoint has been saved that does without them.
  bool has_expired_files() const { return described_first_file_ > first_file_; }
  Task<Result<void>> remove_expired_files();

  // Damage. From when it is noticed until accept_mended(), reads of the files fail.

  bool is_damaged() const { return is_damaged_; }
  bool is_verified() const;
  Task<Result<void>> verify_all();
  /// Tests the checksum of that entry's file once more. Yields whether that brings damage to light.
  Task<bool> verify_again(QueueOffset offset);

  /// The files should hold this range: the entries of the records before reach().
  QueueRange written_range() const { return {std::min(min_, written_end_), written_end_}; }
  LogOffset reach() const { return reach_; }

  /// No write may be under way.
  Task<Result<void>> accept_mended(QueueOffset min);

  /// Makes whole, and syncs, the parts of the files that only RocketMQ reads.
  Task<Result<void>> complete_for_rocketmq();

 private:
  struct FileState {
    std::uint32_t checksum = empty_checksum;
    bool is_verified = true;
  };

  std::size_t index_of(QueueOffset offset) const;
  Task<Result<void>> verify(QueueOffset offset);
  Task<Result<void>> read_file(QueueOffset start, QueueOffset stop, std::vector<QueueEntry>& out);
  Task<Result<void>> write_file(QueueOffset stop);
  Failure diagnose(const Error& failure, QueueOffset offset);

  QueueFiles files_;
  Semaphore& verifying_;
  QueueOffset min_;
  QueueOffset synced_end_;
  QueueOffset written_end_;
  /// The entries from `written_end_` on, as a file would hold them.
  Buffer tail_;
  LogOffset reach_;
  /// No message lies before this.
  LogOffset oldest_ = 0;

  /// Each is the offset at which a file starts. `file_states_` go from the first to `written_end_`.
  QueueOffset first_file_;
  QueueOffset described_first_file_;
  absl::InlinedVector<FileState, 2> file_states_;
  bool is_damaged_ = false;
  /// No file of its own has been synced yet.
  bool is_new_;
};

}  // namespace ramjet::store
