#pragma once

#include "runtime/disk.h"
#include "store/layout.h"

// A hand-back appends to the log, which would part a replica's from its master's unnoticed. It may
// be run without the broker's configuration, so the store itself has to say what it is.

namespace ramjet::broker {

/// Await it at each start, once the store is open.
Task<Result<void>> mark_as_replica(Disk& disk, const store::Layout& layout, bool is_replica);

Task<Result<bool>> is_marked_as_replica(Disk& disk, const store::Layout& layout);

}  // namespace ramjet::broker
