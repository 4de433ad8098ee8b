#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/clock.h"
#include "runtime/disk.h"
#include "runtime/gate.h"
#include "runtime/semaphore.h"
#include "store/layout.h"
#include "store/log_tail.h"
#include "store/options.h"

namespace ramjet::store {

/// The append-only log that all queues share, as bytes: appended in memory, then written, then
/// synced. Only the writer's core may call it, with one write() and one sync() in flight at most.
/// After a failed write or sync its tail is unknown until recovery. Await close() at the end.
class CommitLog {
 public:
  CommitLog(Disk& disk, const Layout& layout, const Options& options, PerCore<LogReader>& readers);

  /// Goes on from `end`. All before it must be synced, and all after it zeros.
  Task<Result<void>> resume_at(LogOffset end);

  /// The same, but first wipes out for good whatever lies after `end`.
  Task<Result<void>> truncate(LogOffset end);

  LogOffset end() const { return tail_.end(); }
  LogOffset written_end() const { return written_end_; }
  LogOffset synced_end() const { return synced_end_; }

  /// The most bytes that fit in one segment.
  std::size_t max_append_bytes() const;

  /// Both also see to it that `spare` bytes are left afterwards.
  bool has_room_for(std::size_t bytes, std::int64_t spare) const;

  /// Sees that the disk has space reserved, in the next segment if need be. A failure, such as a
  /// full disk, changes nothing and may pass.
  Task<Result<void>> make_room_for(std::size_t bytes, std::int64_t spare);
  void end_segment_unless_it_holds(std::size_t bytes);

  /// The same for bytes that bring their own blanks.
  Task<Result<void>> allocate_for(std::size_t bytes);

  /// There must be room.
  void append(std::string_view bytes) { tail_.append(bytes); }

  /// Writes all that has been appended. Append nothing meanwhile.
  Task<Result<void>> write();

  /// Syncs all that has been written.
  Task<Result<void>> sync();

  Task<void> close();

  /// RocketMQ loads every file in the log's directory as a segment.
  Task<Result<void>> remove_draft() { co_return co_await disk_.remove(draft_path()); }

 private:
  LogOffset place_for(std::size_t bytes) const;
  LogOffset start_of_write_at(LogOffset offset) const;
  Task<Result<Buffer>> read_rewritten_before(LogOffset end);
  void pave_from(LogOffset start, LogOffset limit);

  void allocate_ahead();
  Task<void> allocate_in_background();
  Task<Result<void>> allocate_through(LogOffset offset);
  Task<Result<void>> create_segment(LogOffset start);
  Task<Result<void>> open_segment(LogOffset start);
  std::string draft_path() const { return layout_.log_directory() + "/next.tmp"; }

  Disk& disk_;
  const Layout& layout_;
  const bool is_direct_;
  const bool discards_;
  const bool may_pave_;
  LogTail tail_;
  LogOffset written_end_ = 0;
  LogOffset synced_end_ = 0;
  /// Zeros have been written ahead of the log up to here.
  LogOffset paved_end_ = 0;
  bool is_paving_ = false;
  std::vector<std::string_view> pieces_;

  /// By their starts: those that are not yet both full and synced.
  std::map<LogOffset, std::unique_ptr<File>> segments_;
  /// Segments that were there at the start may be sparse, so they are allocated like new ones.
  LogOffset existing_end_ = 0;
  LogOffset allocated_end_ = 0;
  Semaphore allocating_{1};
  Gate allocating_ahead_;
  /// The last attempt's failure, and when to try again.
  std::optional<Error> allocation_failure_;
  Instant allocation_retry_;
};

}  // namespace ramjet::store
