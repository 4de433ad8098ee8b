#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "broker/schedule/alarm.h"
#include "protocol/byte_reader.h"
#include "runtime/buffer.h"
#include "runtime/clock.h"
#include "runtime/disk.h"
#include "store/ids.h"

namespace ramjet::broker {

/// A priority queue of alarms that lives mostly on disk. The newest are in a heap. When that is
/// full it becomes a run: a sorted file that never changes, and is read a block at a time. So an
/// alarm is written once and read once however far ahead it is, and a run takes 12 KiB of memory.
/// Only one of restore() to drop_below() may be under way at a time.
class TimerIndex {
 public:
  TimerIndex(Disk& disk, std::string directory) : disk_(disk), directory_(std::move(directory)) {}

  /// Await it first, with what describe() wrote or with nothing. It removes all other runs.
  Task<Result<void>> restore(protocol::ByteReader& description);

  /// Forgets every alarm. The runs' files count as finished.
  void clear();

  void add(Alarm alarm);

  /// Await it between additions, to keep the heap in bounds. On a failure it logs, and the
  /// heap grows for a while: alarms must go on coming and going.
  Task<void> spill_if_full();

  std::int64_t size() const;

  /// No alarm has a lower key. Nothing if there is no alarm.
  std::optional<std::int64_t> lowest_key() const;

  /// Removes the lowest alarms up to `max_key`, until either limit is reached.
  Task<Result<std::vector<Alarm>>> take(std::int64_t max_key, std::size_t max_count,
                                        std::size_t max_bytes);

  /// All the alarms in a stretch of the log.
  struct Survey {
    absl::btree_map<store::LogOffset, Alarm> alarms;
    store::LogOffset end = 0;
  };

  /// Removes none, and reads only the runs that reach into the stretch. Ends it early rather than
  /// yield more than the heap may hold.
  Task<Result<Survey>> survey(store::LogOffset start, store::LogOffset end);

  /// Removes the alarms below a place in the log, but for those in a run that goes on past it.
  void drop_below(store::LogOffset place);

  /// What must happen to the runs' files around the saving of a description.
  struct FileChanges {
    std::vector<std::int64_t> created;
    std::vector<std::int64_t> finished;
  };

  FileChanges describe(Buffer& out) const;

  /// Await the first before saving the description, and the second after. If the first fails, the
  /// runs cannot be trusted.
  Task<Result<void>> sync_created(const FileChanges& changes);
  Task<Result<void>> remove_finished(const FileChanges& changes);

 private:
  struct Run {
    std::int64_t number = 0;
    std::int64_t size = 0;
    std::int64_t taken = 0;
    /// Alarms are added as their messages are stored, so these are seldom far apart.
    store::LogOffset min_log_offset = 0;
    store::LogOffset max_log_offset = 0;
    /// The next alarms, last first.
    std::vector<Alarm> block;
    /// Stands in for the next alarm while the block is empty.
    Alarm last_taken;

    const Alarm& head() const { return block.empty() ? last_taken : block.back(); }
    bool operator>(const Run& other) const { return head() > other.head(); }
  };

  std::string path_of(std::int64_t run) const;
  Task<Result<void>> write_run(std::int64_t number, const Buffer& bytes);
  /// From the alarm at `index` to the end of its block, last first.
  Task<Result<std::vector<Alarm>>> read_block(const Run& run, std::int64_t index);
  Alarm take_from_runs();

  Disk& disk_;
  const std::string directory_;
  /// Both have their lowest in front.
  std::vector<Alarm> heap_;
  std::vector<Run> runs_;
  std::int64_t next_run_number_ = 0;
  FileChanges file_changes_;
  Instant next_spill_;
};

}  // namespace ramjet::broker
