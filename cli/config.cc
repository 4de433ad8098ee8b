#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "broker/access/user_file.h"
#include "broker/migration/obstacles.h"
#include "cli/commands.h"
#include "cli/configuration.h"
#include "cli/output.h"
#include "config/render.h"
#include "config/value.h"
#include "protocol/text.h"
#include "runtime/log.h"
#include "runtime/printable.h"
#include "runtime/runtime.h"
#include "runtime/small_file.h"
#include "runtime/tls.h"
#include "store/layout.h"

namespace ramjet::cli {
namespace {

using Lines = std::vector<std::string>;

Flag role_flag(config::Role& role) {
  const config::Value value = config::choice(role, {"serve", "broker", "nameserver"});
  return {"--role", "ROLE", "Read it as this command does: " + value.accepts, value.text(),
          value.set};
}

config::Configuration review_aloud(const config::Sources& sources) {
  config::Configuration configuration = config::review(sources);
  log_warnings(configuration);
  return configuration;
}

Lines faults_of(const config::Configuration& configuration) {
  Lines lines;
  for (const Error& fault : configuration.faults) lines.push_back(fault.message);
  return lines;
}

Failure blocked(Exit exit, const Lines& causes) {
  for (const std::string& cause : causes) fmt::print(stderr, "blocked: {}\n", printable(cause));
  return fail(exit, "{} would stop start-up", counted(std::ssize(causes), "problem"));
}

Task<Result<Lines>> find_all_obstacles(const broker::Options& options) {
  auto found = co_await broker::find_obstacles(host_disk(), options);
  const auto accounts = co_await access::find_first_accounts(options);
  if (found && !accounts) found->push_back(accounts.error().message);
  co_return found;
}

Lines obstacles_in_store(const config::Settings& settings) {
  const auto found = Runtime::create({.cores = 1, .engine = settings.runtime.engine, .pin = false})
                         .and_then([&](const std::unique_ptr<Runtime>& runtime) {
                           return runtime->run(find_all_obstacles(settings.broker));
                         });
  return found ? *found : Lines{found.error().message};
}

/// The default is in the home directory, so a check by the wrong user finds no store at all.
std::string describe(const store::Options& store) {
  const store::Layout layout(store.dir, store.segment_size, store.queue_file_size);
  const std::string directory = printable(store.dir);
  std::error_code unreadable;
  if (std::filesystem::exists(layout.rocketmq_checkpoint_file(), unreadable)) {
    return fmt::format(
        "The store in {} is RocketMQ's. Once RocketMQ has stopped, Ramjet will take it over.\n",
        directory);
  }
  return std::filesystem::exists(layout.log_directory(), unreadable)
             ? fmt::format("Ramjet will open the store in {}.\n", directory)
             : fmt::format("There is no store in {}. Ramjet will create an empty one.\n",
                           directory);
}

Result<void> check(const config::Sources& sources) {
  config::Configuration configuration = review_aloud(sources);
  const bool has_store = sources.role != config::Role::nameserver;
  Lines causes = faults_of(configuration);
  if (const auto tunings = load_tunings(configuration, sources.role); !tunings) {
    causes.push_back(tunings.error().message);
  }
  if (const auto tls = Tls::load(configuration.settings.tls); !tls && causes.empty()) {
    causes.push_back(tls.error().message);
  }
  if (has_store)
    std::ranges::move(obstacles_in_store(configuration.settings), back_inserter(causes));
  if (!causes.empty()) {
    return blocked(configuration.faults.empty() ? Exit::failure : Exit::usage, causes);
  }

  const auto warnings = std::ssize(configuration.warnings);
  print(fmt::format("The configuration is valid{}.\n",
                    warnings == 0 ? "" : ", with " + counted(warnings, "warning")));
  if (has_store) print(describe(configuration.settings.broker.store));
  return {};
}

Result<void> show(const config::Sources& sources) {
  auto configuration = load_configuration(sources);
  if (!configuration) return pass_on(configuration);
  log_warnings(*configuration);
  // The store may be another user's.
  const auto tunings = load_tunings(*configuration, sources.role);
  if (!tunings) log::warn("{}", tunings.error().message);
  print(config::render_toml(*configuration));
  return {};
}

Result<void> import_file(const config::Sources& sources, const std::string& output) {
  const config::Configuration configuration = review_aloud(sources);
  if (!configuration.faults.empty()) {
    return blocked(Exit::usage, faults_of(configuration));
  }
  for (const std::string_view key : {"access.secret", "access.first_secret"}) {
    if (configuration.origins.contains(key)) log::warn("{} is left out: add it yourself", key);
  }
  const std::string text =
      fmt::format("# From {}. Every other key is at Ramjet's default.\n\n{}",
                  protocol::excerpt(*sources.file), config::render_changes(configuration));
  if (!output.empty()) return write_new_file(output, text, 0666);
  print(text);
  return {};
}

/// Gives `command` the flags that name a configuration, and has it `run` with them.
Command reading(Result<void> (*run)(const config::Sources&), Command command) {
  const auto sources = std::make_shared<config::Sources>();
  command.flags = configuration_flags(*sources);
  command.flags.push_back(role_flag(sources->role));
  command.run = [sources, run] { return run(*sources); };
  return command;
}

Command import_command() {
  struct Arguments {
    config::Sources sources{.file = "", .is_rocketmqs = true};
    std::string output;
  };
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "import",
      .summary = "Turn RocketMQ's broker.conf into a ramjet.toml with the same settings",
      .footer =
          "Examples:\n"
          "  ramjet config import broker.conf --output ramjet.toml\n"
          "  ramjet config import namesrv.properties --role nameserver",
      .flags = {required(text_flag("FILE", "", "RocketMQ's file", *arguments->sources.file)),
                text_flag("-o,--output", "FILE", "Write to this new file, not standard output",
                          arguments->output),
                repeated_flag("--set", "KEY=VALUE", "Add one of Ramjet's keys",
                              arguments->sources.overrides),
                role_flag(arguments->sources.role)},
      .run = [arguments] { return import_file(arguments->sources, arguments->output); },
  };
}

}  // namespace

Command config_command() {
  return {
      .name = "config",
      .summary = "Check, show or import a configuration",
      .subcommands =
          {reading(
               check,
               {.name = "check",
                .summary = "Name all in a configuration, or its store, that would stop start-up",
                .footer = "It changes nothing, takes no lock and opens no port, so RocketMQ "
                          "may still be running.\n\n"
                          "Example:\n"
                          "  ramjet config check --config broker.conf"}),
           reading(show, {.name = "show",
                          .summary = "Print every key, its value and where that came from, as TOML",
                          .footer = "Examples:\n"
                                    "  ramjet config show --set store.flush=sync\n"
                                    "  ramjet config show --config broker.conf"}),
           import_command()},
  };
}

}  // namespace ramjet::cli
