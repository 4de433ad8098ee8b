#pragma once

#include "cli/command.h"

// The three servers are defined in serve.cc, and each other in the file of its name. main.cc lists
// them.

namespace ramjet::cli {

Command serve_command();
Command broker_command();
Command nameserver_command();
Command config_command();
Command bench_command();

}  // namespace ramjet::cli
