#pragma once

#include <string_view>

#include "cli/command.h"

namespace ramjet::cli {

Flag yes_flag(bool& target);

/// Tells the user what is about to happen, in a sentence or two, and asks. Without a terminal it
/// fails with Exit::declined, as it does on any answer but yes.
Result<void> confirm(bool is_sure, std::string_view consequence);

}  // namespace ramjet::cli
