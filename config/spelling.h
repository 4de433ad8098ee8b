#pragma once

#include <cstddef>
#include <string_view>

namespace ramjet::config {

/// How many characters must be added, dropped or changed to make one word the other. Case is free,
/// and only the start of a very long word counts.
std::size_t edit_distance(std::string_view one, std::string_view other);

}  // namespace ramjet::config
