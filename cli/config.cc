#include <memory>

#include "cli/commands.h"
#include "cli/configuration.h"
#include "cli/output.h"
#include "config/render.h"
#include "config/value.h"

namespace ramjet::cli {
namespace {

std::string verdict(const config::Configuration& configuration) {
  const auto count = std::ssize(configuration.warnings);
  return fmt::format("The configuration is valid{}.\n",
                     count == 0 ? "" : ", with " + counted(count, "warning"));
}

/// Makes `command` load a configuration and print what `describe` says of it.
Command describing(std::string (*describe)(const config::Configuration&), Command command) {
  const auto sources = std::make_shared<config::Sources>();
  const config::Value role = config::choice(sources->role, {"serve", "broker", "nameserver"});
  command.flags = configuration_flags(*sources);
  command.flags.push_back(
      {"--role", "ROLE", "Read it as this command does: " + role.accepts, role.text(), role.set});
  command.run = [sources, describe] {
    return load_configuration(*sources).map(describe).map(print);
  };
  return command;
}

}  // namespace

Command config_command() {
  return {
      .name = "config",
      .summary = "Check or show a configuration",
      .subcommands =
          {describing(verdict, {.name = "check",
                                .summary = "Tell whether a server would accept the configuration",
                                .footer = "It opens no store and no port.\n\n"
                                          "Example:\n"
                                          "  ramjet config check --config broker.conf"}),
           describing(config::render_toml,
                      {.name = "show",
                       .summary = "Print every key, its value and where that came from, as TOML",
                       .footer = "Examples:\n"
                                 "  ramjet config show --set store.flush=sync\n"
                                 "  ramjet config show --config broker.conf > ramjet.toml"})},
  };
}

}  // namespace ramjet::cli
