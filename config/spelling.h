#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ramjet::config {

/// How many characters must be added, dropped or changed to make one word the other. Case is free,
/// and only the start of a very long word counts.
std::size_t edit_distance(std::string_view one, std::string_view other);

/// Without case, punctuation and invisible characters, none of which may hide a guarded key.
std::string letters_of(std::string_view name);

/// To Java such a line is a key that it does not know, so it works as a comment.
bool is_commented_out(const std::string& name);

}  // namespace ramjet::config
