#pragma once

#include <string_view>

#include "runtime/result.h"

namespace ramjet::cli {

/// Adds to standard output, which may block. The caller has made the text safe for a terminal.
void print(std::string_view text);

/// Fails if anything printed so far could not be written.
Result<void> flush_output();

}  // namespace ramjet::cli
