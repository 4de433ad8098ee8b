#include "cli/configuration.h"

#include "runtime/log.h"

namespace ramjet::cli {

std::vector<Flag> configuration_flags(config::Sources& sources) {
  return {
      {.names = "-c,--config",
       .value_name = "FILE",
       .help = "ramjet.toml, or RocketMQ's broker.conf with RocketMQ's defaults",
       .accept =
           [&sources](std::string_view path) {
             sources.file = path;
             return Result<void>();
           }},
      repeated_flag("--set", "KEY=VALUE", "Set any key; repeatable; wins over the file",
                    sources.overrides),
  };
}

Result<config::Configuration> load_configuration(const config::Sources& sources) {
  auto configuration = config::load(sources);
  if (!configuration) return pass_on_as(Exit::usage, configuration);
  return configuration;
}

void log_warnings(const config::Configuration& configuration) {
  for (const std::string& warning : configuration.warnings) log::warn("{}", warning);
}

Result<std::map<config::Role, config::Tunings>> load_tunings(config::Configuration& configuration,
                                                             config::Role role) {
  std::map<config::Role, config::Tunings> all;
  for (const config::Role server : {config::Role::broker, config::Role::nameserver}) {
    if (role != server && role != config::Role::serve) continue;
    auto tunings = config::apply_tunings(configuration, server);
    if (!tunings) return pass_on(tunings);
    all[server] = std::move(*tunings);
  }
  return all;
}

}  // namespace ramjet::cli
