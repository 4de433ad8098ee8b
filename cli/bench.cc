#include "cli/commands.h"

namespace ramjet::cli {

Command bench_command() {
  return {.name = "bench",
          .summary = "Measure a broker",
          .subcommands = {bench_load_command(), bench_scaling_command(), bench_sink_command()}};
}

}  // namespace ramjet::cli
