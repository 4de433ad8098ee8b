#include <cstdio>

#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "runtime/printable.h"

int main(int argc, char** argv) {
  using namespace ramjet::cli;

  const Command program{
      .name = "ramjet",
      .summary = "Ramjet: a broker and name server for Apache RocketMQ's clients",
      .subcommands = {serve_command(), broker_command(), nameserver_command(), topic_command(),
                      message_command(), cluster_admin_command(), store_command(), config_command(),
                      bench_command()},
  };
  const auto outcome =
      run_command_line(program, "ramjet " RAMJET_VERSION, argc, argv).and_then(flush_output);
  if (outcome) return 0;
  // Where both streams go to one file, the verdict belongs after the findings.
  std::fflush(stdout);
  fmt::print(stderr, "ramjet: {}\n", ramjet::printable(outcome.error().message));
  return static_cast<int>(exit_for(outcome.error()));
}
