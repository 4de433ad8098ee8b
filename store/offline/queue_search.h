#pragma once

#include <optional>

#include "store/queue_files.h"

// Questions to a queue's files, any of which may be missing or wrong.

namespace ramjet::store::offline {

/// Yields nothing unless the entry can be read and is plausible.
Task<std::optional<QueueEntry>> entry_at(QueueFiles& files, QueueOffset offset);

/// The first offset in the range whose entry is not void, given that the void ones come first.
Task<QueueOffset> skip_voids(QueueFiles& files, QueueRange range);

/// The first offset whose record has not expired, or else `end`.
Task<QueueOffset> oldest_offset(Disk& disk, QueueFiles& files, LogOffset log_start,
                                QueueOffset end);

}  // namespace ramjet::store::offline
