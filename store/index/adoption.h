#pragma once

#include "store/index/note.h"
#include "store/index/place.h"

namespace ramjet::store::index {

/// Yields a note for the files that were found without one, as RocketMQ leaves them. It takes them
/// oldest first for as long as they agree with the log, and syncs them. The newest that it takes is
/// checked in full, and the others by samples. It blocks, and changes no file.
Result<Note> adopt_files(const Place& place, LogOffset log_end);

}  // namespace ramjet::store::index
