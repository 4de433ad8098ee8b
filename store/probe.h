#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "runtime/disk.h"
#include "store/ids.h"
#include "store/layout.h"

// A look at one place in the log, to test what a queue's entry or a segment's name claims.

namespace ramjet::store {

/// Just what a probe needs of a record.
struct Probed {
  std::string topic;
  std::int32_t queue_id = 0;
  QueueOffset queue_offset = 0;
  std::int32_t size = 0;
  bool is_sound = false;
};

/// Yields nothing unless a record with whole framing starts at that offset.
Task<Result<std::optional<Probed>>> probe_record(Disk& disk, const Layout& layout,
                                                 LogOffset offset);

}  // namespace ramjet::store
