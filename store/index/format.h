#pragma once

#include <cstdint>
#include <string>

#include "protocol/byte_reader.h"
#include "runtime/buffer.h"
#include "store/ids.h"

// RocketMQ's IndexFile: a header, a hash table's slots, and its entries in the order of the log.
// A slot holds the number of its newest entry, and each entry that of the one before it.

namespace ramjet::store::index {

/// Counts from 1; 0 stands for none.
using EntryNumber = std::uint32_t;

struct Header {
  static constexpr std::size_t bytes = 40;

  std::int64_t begin_time_ms = 0;
  std::int64_t end_time_ms = 0;
  /// Where the records of the first and the last entry start.
  LogOffset begin_offset = 0;
  LogOffset end_offset = 0;
  std::uint32_t slots_used = 0;
  EntryNumber next_entry = 1;

  bool operator==(const Header&) const = default;
};

void append_header(Buffer& out, const Header& header);
Header read_header(protocol::ByteReader& reader);

struct Entry {
  static constexpr std::size_t bytes = 20;

  std::uint32_t hash = 0;
  LogOffset log_offset = 0;
  /// Since the header's begin time; but for a file's first entry, since the last file's end.
  std::int32_t seconds = 0;
  EntryNumber previous = 0;
};

inline char* store_entry(char* next, const Entry& entry) {
  next = store_big_endian(store_big_endian(next, entry.hash), entry.log_offset);
  return store_big_endian(store_big_endian(next, entry.seconds), entry.previous);
}

inline Entry load_entry(const char* bytes) {
  return {load_big_endian<std::uint32_t>(bytes), load_big_endian<LogOffset>(bytes + 4),
          load_big_endian<std::int32_t>(bytes + 12), load_big_endian<EntryNumber>(bytes + 16)};
}

/// The files do not record it, so RocketMQ can read only those that have its defaults.
struct Geometry {
  std::uint32_t slots = 5'000'000;
  /// Includes entry 0, which is never used.
  std::uint32_t entries = 20'000'000;

  std::uint32_t slot_of(std::uint32_t hash) const { return hash % slots; }

  static std::uint64_t place_of_slot(std::uint64_t slot) {
    return Header::bytes + slot * sizeof(EntryNumber);
  }
  std::uint64_t place_of_entry(EntryNumber number) const {
    return place_of_slot(slots) + std::uint64_t{number} * Entry::bytes;
  }
  std::uint64_t file_bytes() const { return place_of_entry(entries); }

  bool operator==(const Geometry&) const = default;
};

/// The local time of a file's creation as 17 digits, yyyyMMddHHmmssSSS. Names order the files.
using FileName = std::int64_t;

/// Later than `last`, whatever the clock has done.
FileName name_after(FileName last);

struct FileSummary {
  FileName name = 0;
  Header header;

  bool operator==(const FileSummary&) const = default;
};

}  // namespace ramjet::store::index
