#pragma once

#include "runtime/disk.h"
#include "store/checkpoint.h"
#include "store/directory.h"
#include "store/options.h"

namespace ramjet::store {

/// Rewrites every queue's files in place from one scan of the log that is confirmed, syncs them,
/// and yields the checkpoint that describes them. The log stays as it is. It fails if a flaw in the
/// log lies before something that is known to have been synced, and may be cut short and repeated.
Task<Result<Checkpoint>> rebuild_queues(Disk& disk, const Layout& layout, const Options& options,
                                        const LastRun& last_run);

/// Has the next start do that, even after a power cut. Hold the store's lock.
Task<Result<void>> ask_for_rebuild(Disk& disk, const Layout& layout);

}  // namespace ramjet::store
