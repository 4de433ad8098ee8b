#pragma once

#include "store/offline/verify.h"

namespace ramjet::store::offline {

/// Keeps the bytes of each damaged stretch among the Cuts, covers it with fillers, gives short
/// segments their size, and has the next start rebuild the queues and the key index. No sound
/// record moves. It may be cut short and repeated. The store must be open for writing, and
/// `verified` be of it as it is. The observer hears only of progress.
Task<Result<void>> repair(const StoppedStore& store, Verified verified, Observer& observer);

}  // namespace ramjet::store::offline
