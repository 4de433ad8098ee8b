#pragma once

#include <string>
#include <string_view>

// Names for the kinds of step that the store takes on its disk.

namespace ramjet::simulation {

/// The path with "#" for each number and "*" for a topic: "data/consumequeue/*/#/#".
std::string kind_of_file(std::string_view path);

/// The function that an address lies in, such as "CommitLog::sync".
const std::string& function_at(void* return_address);

}  // namespace ramjet::simulation
