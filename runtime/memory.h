#pragma once

#include <cstddef>
#include <string>

namespace ramjet {

/// The bytes that this process may use, its page cache included: the tightest limit of its control
/// groups, or else the machine's memory. The first call reads files; a server makes it before
/// it serves.
std::size_t memory_limit();

/// Reads it anew, from the /proc and /sys that are under `root`.
std::size_t read_memory_limit(const std::string& root);

/// The size for a buffer that may take one of `parts` parts of the limit.
std::size_t memory_share(std::size_t parts, std::size_t least, std::size_t most);

}  // namespace ramjet
