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
  for (const std::string& warning : configuration->warnings) log::warn("{}", warning);
  return configuration;
}

}  // namespace ramjet::cli
