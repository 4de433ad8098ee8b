#pragma once

#include <vector>

#include "cli/command.h"
#include "config/load.h"

// What the commands that read a configuration share.

namespace ramjet::cli {

/// --config and --set.
std::vector<Flag> configuration_flags(config::Sources& sources);

/// Logs the warnings. An error ends the process with Exit::usage.
Result<config::Configuration> load_configuration(const config::Sources& sources);

}  // namespace ramjet::cli
