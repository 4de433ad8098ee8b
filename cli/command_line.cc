#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace ramjet::cli {
namespace {

void add_flag(CLI::App& app, const Flag& flag) {
  const auto accept = [&flag](const std::string& text) {
    if (const auto accepted = flag.accept(text); !accepted) {
      throw CLI::ValidationError(flag.names.substr(flag.names.rfind(',') + 1),
                                 accepted.error().message);
    }
  };
  const bool positional = !flag.names.starts_with('-');
  if (!positional && flag.value_name.empty()) {
    app.add_flag_callback(flag.names, [accept] { accept(""); }, flag.help);
    return;
  }
  const auto accept_all = [accept](const CLI::results_t& values) {
    for (const std::string& value : values) accept(value);
    return true;
  };
  CLI::Option* option = app.add_option(flag.names, CLI::callback_t(accept_all), flag.help);
  option->type_name(flag.value_name)->default_str(flag.default_text)->required(flag.required);
  if (flag.repeats) option->take_all();
  // With take_all() this means "up to". CLI11's own way, allow_extra_args(), splits "[a,b]" in two.
  constexpr int most_arguments = 1 << 20;
  if (flag.repeats && positional) option->expected(most_arguments, -1);
}

void describe(CLI::App& app, const Command& command) {
  app.footer(command.footer);
  for (const Flag& flag : command.flags) add_flag(app, flag);
  app.require_subcommand(0, 1);
  for (const Command& inner : command.subcommands) {
    describe(*app.add_subcommand(inner.name, inner.summary), inner);
  }
}

struct Choice {
  const Command* command;
  /// "ramjet topic create"
  std::string words;
};

/// The innermost command that the arguments named, as far as they were parsed.
Choice chosen(const CLI::App& app, const Command& command, const std::string& words) {
  for (const Command& inner : command.subcommands) {
    const CLI::App& inner_app = *app.get_subcommand(inner.name);
    if (inner_app.count() > 0) return chosen(inner_app, inner, words + " " + inner.name);
  }
  return {&command, words};
}

}  // namespace

Result<void> run_command_line(const Command& program, const std::string& version, int argc,
                              char** argv) {
  CLI::App app(program.summary, program.name);
  app.set_version_flag("--version", version, "Print the version and exit");
  app.get_formatter()->column_width(34);
  describe(app, program);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return {};
  } catch (const CLI::ParseError& error) {
    return fail(Exit::usage, "{}; see `{} --help`", error.what(),
                chosen(app, program, program.name).words);
  }

  const Choice choice = chosen(app, program, program.name);
  if (choice.command->run) return choice.command->run();
  fmt::print(stderr, "{}\n", app.help());
  return fail(Exit::usage, "`{}` needs one of the subcommands above", choice.words);
}

}  // namespace ramjet::cli
