#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/clock.h"
#include "runtime/units.h"

namespace ramjet::store {

/// How durable a record is when it is acknowledged.
enum class Flush {
  /// Written: it survives the process.
  async,
  /// Synced: it survives a power cut.
  sync,
};

/// How the log is written. It is always read through the page cache.
enum class Writes {
  cached,
  /// Straight to the disk, in whole blocks. Segments must be whole blocks too.
  direct,
};

inline constexpr std::int32_t max_delay_levels = 64;

/// When the log's oldest segments go. A percentage is of the disk that is in use.
struct RetentionOptions {
  /// A segment expires when its last message is this old.
  Duration age = 72h;
  /// The most that the log may take. 0: no limit.
  std::uint64_t max_size = 0;
  /// The local hours in which expired segments go. None: at any hour.
  std::vector<std::int32_t> hours;
  /// Above it, expired segments go at any hour.
  std::int32_t clean_percent = 75;
  /// Above it, segments that have not expired go too, if `force` allows.
  std::int32_t force_percent = 85;
  bool force = true;
  /// Above it, sends are refused.
  std::int32_t refuse_percent = 90;
  /// How often all that is checked.
  Duration interval = 10s;
};

struct Options {
  std::string dir = "data";
  Flush flush = Flush::async;
  /// Under async flush, the longest that a record waits for its sync to start.
  Duration flush_interval = 500ms;
  Writes writes = Writes::cached;
  /// Only for `ramjet bench sink`: nothing reaches the log's files.
  bool discards_log = false;
  /// Fixed when the store is created.
  std::uint64_t segment_size = 1_GiB;
  /// Likewise. It is rounded up to whole entries.
  std::uint64_t queue_file_size = 6'000'000;
  /// From level 1 on; one to max_delay_levels of them. A queue entry holds its message's due time.
  std::vector<Duration> delay_levels{1s,   5s,   10s,  30s,  1min,  2min,  3min,  4min, 5min,
                                     6min, 7min, 8min, 9min, 10min, 20min, 30min, 1h,   2h};
  /// Whether messages can be found by key.
  bool key_index = true;
  RetentionOptions retention;

  // See ReplicatedLog.

  /// Whether the log is opened as a copy of another.
  bool follows = false;
  /// Whether a record counts only once it is known to be on enough replicas.
  bool waits_for_replicas = false;
};

}  // namespace ramjet::store
