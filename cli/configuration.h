#pragma once

#include <vector>

#include "cli/command.h"
#include "config/load.h"
#include "config/tunings.h"

// What the commands that read a configuration share.

namespace ramjet::cli {

/// --config and --set.
std::vector<Flag> configuration_flags(config::Sources& sources);

/// An error ends the process with Exit::usage.
Result<config::Configuration> load_configuration(const config::Sources& sources);

void log_warnings(const config::Configuration& configuration);

/// Puts into effect what was set at run time, and yields it for each of the role's servers.
Result<std::map<config::Role, config::Tunings>> load_tunings(config::Configuration& configuration,
                                                             config::Role role);

}  // namespace ramjet::cli
