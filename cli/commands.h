#pragma once

#include "cli/command.h"

// Each is defined in the file of its name, and listed in main.cc.

namespace ramjet::cli {

Command bench_command();

}  // namespace ramjet::cli
