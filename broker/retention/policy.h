#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "runtime/disk.h"
#include "store/options.h"

// What the retention settings make of a disk's usage and the log's size.

namespace ramjet::broker {

/// Rounded up, as df and RocketMQ have it.
std::int32_t percent_used(Space space);

/// What retention goes by.
struct Usage {
  Space disk;
  /// Of all segments, including one that is reserved ahead.
  std::int64_t log_bytes = 0;
  std::int64_t segment_bytes = 0;
};

/// Space that must be freed, whatever has expired.
struct Excess {
  std::int64_t bytes = 0;
  /// Names the setting.
  std::string cause;
  bool is_of_disk = true;
};

bool may_expire(const store::RetentionOptions& options, const Usage& usage, std::int32_t hour);
std::optional<Excess> excess_of(const store::RetentionOptions& options, const Usage& usage);

/// Held messages are copied out of a cut before any of its space comes back, so a log that cannot
/// grow loses one segment at a time.
std::int64_t segments_per_cut(const Usage& usage);

/// Whether the disk has got back at least half of what the log has shrunk by.
bool has_freed_space(const Usage& before, const Usage& after);

/// Why sends are refused, if they are. `space` is that of the path's disk.
std::optional<Error> refusal_for(const store::RetentionOptions& options, Space space,
                                 const std::string& path);

}  // namespace ramjet::broker
