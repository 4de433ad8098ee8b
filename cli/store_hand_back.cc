#include <memory>

#include "broker/migration/hand_back.h"
#include "cli/commands.h"
#include "cli/configuration.h"
#include "cli/output.h"
#include "cli/store_job.h"
#include "runtime/printable.h"
#include "runtime/runtime.h"

namespace ramjet::cli {
namespace {

struct Arguments {
  std::string directory;
  config::Sources sources{.role = config::Role::broker};
  bool as_json = false;
};

void show(const Arguments& arguments, const broker::HandBackReport& report) {
  if (arguments.as_json) {
    print_json([&](protocol::JsonWriter& json) {
      json.member("directory", arguments.directory);
      json.member("changed", !report.was_rocketmqs);
      if (report.was_rocketmqs) return;
      json.member("delayed_messages", report.delayed_messages);
      json.member("timers", report.timers);
      json.member("open_transactions", report.open_transactions);
    });
  } else if (report.was_rocketmqs) {
    print(fmt::format("The store in {} is RocketMQ's already. Nothing was changed.\n",
                      printable(arguments.directory)));
  } else {
    print(fmt::format(
        "RocketMQ can now start on {}. It will find {}, {} and {}.\n",
        printable(arguments.directory), counted(report.delayed_messages, "delayed message"),
        counted(report.timers, "timer"), counted(report.open_transactions, "open transaction")));
  }
}

Task<Result<broker::HandBackReport>> open_and_hand_back(std::string directory,
                                                        broker::Options options) {
  auto store = co_await open_store(std::move(directory), store::offline::Access::read, 0);
  if (!store) co_return pass_on(store);
  const auto report = co_await broker::hand_back(std::move(*store), std::move(options));
  if (report || report.error().code != std::errc::bad_message) co_return report;
  co_return pass_on_as(Exit::damaged, report);
}

Result<void> hand_back(const Arguments& arguments) {
  auto configuration = load_configuration(arguments.sources);
  if (!configuration) return pass_on(configuration);
  log_warnings(*configuration);
  config::Settings& settings = configuration->settings;
  settings.runtime.cores = 1;
  settings.runtime.pin = false;
  const auto runtime = Runtime::create(settings.runtime);
  if (!runtime) return pass_on(runtime);
  return (*runtime)
      ->run(open_and_hand_back(arguments.directory, settings.broker))
      .map([&](const broker::HandBackReport& report) { show(arguments, report); });
}

}  // namespace

Command store_hand_back_command() {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Flag> flags = configuration_flags(arguments->sources);
  flags.push_back(required(text_flag("DIR", "", "The store's directory", arguments->directory)));
  flags.push_back(switch_flag("--json", "Print the outcome as JSON", arguments->as_json));
  return {.name = "hand-back",
          .summary = "Make a stopped broker's store one that RocketMQ 5.5.0 can open",
          .footer =
              "It is safe to interrupt and to repeat. Give it the broker's configuration if\n"
              "that changes the delay levels, the timers' precision or the key index.\n\n"
              "The exit status is 0 if RocketMQ can now start, 5 if the store is damaged, 6 if it\n"
              "is in use, and 2 if DIR is no store.\n\n"
              "Example:\n"
              "  ramjet store hand-back ~/store --config broker.conf",
          .flags = std::move(flags),
          .run = [arguments] { return hand_back(*arguments); }};
}

}  // namespace ramjet::cli
