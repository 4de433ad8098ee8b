#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/buffer.h"
#include "store/index/fresh_keys.h"
#include "store/index/log_skimmer.h"
#include "store/index/note.h"
#include "store/index/place.h"
#include "store/index/slot_table.h"

namespace ramjet::store::index {

/// Turns the log into index files, in steps of a few milliseconds. What yields a Result blocks,
/// as does its destruction, and after a failure it is of no more use.
///
/// Entries are only ever appended, and they determine the slots. So the slots stay in memory, are
/// worked out anew at each start, and reach the disk only when the file is sealed.
class Builder {
 public:
  Builder(const Place& place, Note note);

  /// Call it first. Cuts the files back to what the note says, and fails if they hold less.
  Result<void> open();

  /// Removes the files whose last entry is below `start`.
  Result<void> drop_files_below(LogOffset start);

  /// step() reads only those parts of the log that it has not been given.
  bool wants_fresh_keys() const { return fresh_.empty(); }
  void give(Stretches fresh) { fresh_ = std::move(fresh); }

  /// Loads more of the last file's slots or, when that is done, indexes more of the log.
  Result<void> step(LogOffset log_end);

  bool is_loaded() const { return next_to_load_ == 0; }
  bool has_reached(LogOffset offset) const {
    return is_loaded() && note_.position.record >= offset;
  }

  /// Until then there is no next step.
  bool must_seal() const { return is_loaded() && !note_.is_sealed && !has_room(); }

  /// Afterwards note() may be saved, once the log is synced too.
  Result<void> sync_entries();

  /// Makes the last file one that RocketMQ can read. The note on disk must have all its entries,
  /// or a crash would leave slots that point past them.
  Result<void> seal();

  const Note& note() const { return note_; }

  /// In the last file, whose own slots may be behind.
  EntryNumber newest_entry_for(std::uint32_t hash) const;

 private:
  Result<void> remove_other_files() const;
  Result<void> check(const FileSummary& summary, bool is_sealed) const;
  Result<void> open_last_file();
  Result<void> start_file();
  Result<void> load_slots();
  Result<LogOffset> collect_keys(LogOffset log_end);
  Result<LogOffset> skim_keys(LogOffset log_end);
  Result<void> append(std::span<const HashedKey> keys);
  bool has_room() const;

  const Place& place_;
  Note note_;
  LogSkimmer log_;
  Stretches fresh_;

  /// Both are of the last file, if there is one.
  std::optional<BlockingFile> file_;
  std::optional<SlotTable> slots_;
  EntryNumber next_to_load_ = 0;
  std::uint32_t loaded_crc_ = 0;

  std::vector<HashedKey> keys_;
  Buffer entries_;
};

}  // namespace ramjet::store::index
