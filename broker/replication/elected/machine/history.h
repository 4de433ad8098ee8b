#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace ramjet::election {

using LogOffset = std::int64_t;

/// The reign of one master.
struct Epoch {
  /// From 1.
  std::int64_t number = 0;
  /// Random. It tells apart the epochs of other groups, and those of rival candidates.
  std::uint64_t tag = 0;

  bool is_valid() const { return number > 0 && number < INT64_MAX / 2; }

  bool operator==(const Epoch&) const = default;
};

/// Which epoch wrote which part of a log. A replica takes on its master's whole history before it
/// has the bytes, so a log may end anywhere in its history.
struct History {
  static constexpr std::size_t max_entries = 1024;

  struct Entry {
    Epoch epoch;
    LogOffset start = 0;

    bool operator==(const Entry&) const = default;
  };

  /// Oldest first.
  std::vector<Entry> entries;

  /// Number 0 if there is none.
  Epoch last() const { return entries.empty() ? Epoch{} : entries.back().epoch; }

  /// The last whose start a log has reached. Of two logs, the one that has reached the later epoch,
  /// or else is longer, is the better heir.
  Epoch reached_by(LogOffset log_end) const;

  /// A first epoch adopts all that the log holds. A later one forgets those of which the log has
  /// nothing, but never the first: it may be all that a replica's history shares with this one.
  void begin(Epoch epoch, LogOffset log_end);

  /// Where the last epoch that both have ends, in whichever it ends first. Two logs are alike as
  /// far as both reach below that. Yields nothing if they share none.
  std::optional<LogOffset> parting_from(const History& other) const;

  bool is_in_order() const;

  bool operator==(const History&) const = default;
};

}  // namespace ramjet::election
