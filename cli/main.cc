#include <cstdio>

#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/version.h"
#include "runtime/log.h"
#include "runtime/printable.h"

int main(int argc, char** argv) {
  using namespace ramjet::cli;

  Command program{
      .name = "ramjet",
      .summary = "Ramjet: a broker and name server for Apache RocketMQ's clients",
      .subcommands = {serve_command(), broker_command(), nameserver_command(), topic_command(),
                      group_command(), message_command(), cluster_admin_command(), user_command(),
                      store_command(), config_command(), bench_command()},
  };
  program.subcommands.push_back(completion_command(program));
  const auto outcome =
      run_command_line(program, fmt::format("ramjet {} ({})", version_number(), version_commit()),
                       argc, argv)
          .and_then(flush_output);
  if (outcome) return 0;
  // Where both streams go to one file, the verdict belongs after the findings.
  std::fflush(stdout);
  if (ramjet::log::is_json()) {
    ramjet::log::error("{}", outcome.error().message);
  } else {
    fmt::print(stderr, "ramjet: {}\n", ramjet::printable(outcome.error().message));
  }
  return static_cast<int>(exit_for(outcome.error()));
}
