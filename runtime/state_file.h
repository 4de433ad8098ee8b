#pragma once

#include <optional>
#include <string>

#include "runtime/disk.h"
#include "runtime/result.h"
#include "runtime/task.h"

// Small files that are read whole and replaced whole. One that nothing could rebuild is a
// BackedFile instead.

namespace ramjet {

std::string directory_of(const std::string& path);

/// Yields nothing if the file does not exist.
Task<Result<std::optional<std::string>>> read_state_file(Disk& disk, std::string path);

/// After a crash at any point the file holds all of the old contents or all of the new; after
/// success, the new. Its directory must exist, and calls for one path must not overlap.
Task<Result<void>> replace_state_file(Disk& disk, std::string path, std::string contents,
                                      OpenMode mode = OpenMode::write);

/// Creates a directory and its missing parents so that they survive a power cut.
Task<Result<void>> make_durable_directories(Disk& disk, std::string path);

}  // namespace ramjet
