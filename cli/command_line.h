#pragma once

#include <string>

#include "cli/command.h"

namespace ramjet::cli {

/// Runs the command that the arguments name, or prints the help or the version that they ask for.
Result<void> run_command_line(const Command& program, const std::string& version, int argc,
                              char** argv);

}  // namespace ramjet::cli
