#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/result.h"
#include "store/index/format.h"

namespace ramjet::store::index {

/// The next key to index. A file may fill up between two keys of one record.
struct Position {
  LogOffset record = 0;
  std::uint32_t keys_done = 0;

  bool operator==(const Position&) const = default;
};

/// What ramjet/index holds: a moment up to which the log and the index's entries are synced.
/// Whatever else is in the index's directory is discarded at a start.
struct Note {
  Geometry geometry;
  Position position;
  /// Oldest first. All but the last are sealed.
  std::vector<FileSummary> files;
  /// The CRC-32 of the last file's entries.
  std::uint32_t entries_crc = 0;
  /// Whether the last file's slots and header are synced too.
  bool is_sealed = true;

  bool has_files_below(LogOffset start) const {
    return !files.empty() && files.front().header.end_offset < start;
  }
  /// Forgets the files whose last entry is below `start`.
  void drop_files_below(LogOffset start);

  bool operator==(const Note&) const = default;
};

std::string encode_note(const Note& note);
Result<Note> decode_note(std::string_view bytes);

}  // namespace ramjet::store::index
