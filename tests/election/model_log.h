#pragma once

#include <algorithm>
#include <cstring>
#include <string>

#include "tests/election/ledger.h"

namespace ramjet::election {

/// A store's log, with as much of it as would survive what.
struct ModelLog {
  static constexpr LogOffset segment_bytes = 16 * entry_bytes;

  /// From offset 0, with filler below the start. It may end in part of a record.
  std::string bytes;
  LogOffset start = 0;
  LogOffset confirmed_end = 0;
  /// As durable as the flush setting says.
  LogOffset end = 0;
  LogOffset synced_end = 0;
  /// What a restart knows to be confirmed.
  LogOffset checkpoint = 0;

  LogOffset written_end() const { return std::ssize(bytes) / entry_bytes * entry_bytes; }

  Entry at(LogOffset offset) const {
    Entry entry;
    std::memcpy(&entry, &bytes.at(offset), sizeof entry);
    return entry;
  }

  void append(const Entry& entry) {
    bytes.append(reinterpret_cast<const char*>(&entry), sizeof entry);
  }

  void cut(LogOffset offset) {
    bytes.resize(offset);
    end = offset;
    synced_end = std::min(synced_end, offset);
  }

  void sync() {
    end = synced_end = written_end();
    checkpoint = confirmed_end;
  }
};

}  // namespace ramjet::election
