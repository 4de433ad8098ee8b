#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "runtime/clock.h"
#include "runtime/endpoint.h"
#include "runtime/result.h"

// Commands describe themselves with these plain structs, so that only one file compiles CLI11.

namespace ramjet::cli {

/// The process's exit status. An Error with one of these codes ends it so; any other is `failure`.
enum class Exit {
  success = 0,
  failure = 1,
  usage = 2,
  unreachable = 3,
  not_found = 4,
  damaged = 5,
  locked = 6,
  declined = 7,
  unhealthy = 8,
};

std::error_code make_error_code(Exit exit);
Exit exit_for(const Error& error);

/// Passes on the error of a failed result, as one that ends the process with `exit`.
template <typename T>
[[nodiscard]] Failure pass_on_as(Exit exit, const Result<T>& failed) {
  return Failure(Error{make_error_code(exit), failed.error().message});
}

/// An option, a switch or a positional argument.
struct Flag {
  /// "--queues", "-n,--nameserver", or for a positional argument "TOPIC".
  std::string names;
  /// Stands for an option's value in the help. A switch has none.
  std::string value_name;
  std::string help;
  /// Shown in the help, unless empty.
  std::string default_text;
  /// Called with each value, before the command runs.
  std::function<Result<void>(std::string_view)> accept;
  bool required = false;
  bool repeats = false;
};

/// Either it runs, or it only holds subcommands.
struct Command {
  std::string name;
  std::string summary;
  /// Ends the help: details and examples.
  std::string footer;
  std::vector<Flag> flags;
  std::vector<Command> subcommands;
  /// Owns what the flags write to, by capturing a shared_ptr. Its error is printed as one line.
  std::function<Result<void>()> run;
};

// Each of these writes to `target`, whose present value is the default.

Flag switch_flag(std::string names, std::string help, bool& target);
Flag text_flag(std::string names, std::string value_name, std::string help, std::string& target);
Flag repeated_flag(std::string names, std::string value_name, std::string help,
                   std::vector<std::string>& target);
Flag size_flag(std::string names, std::string help, std::uint64_t& target, std::uint64_t min,
               std::uint64_t max);
Flag duration_flag(std::string names, std::string help, Duration& target);
Flag endpoint_flag(std::string names, std::string help, Endpoint& target);

Result<std::int64_t> parse_number(std::string_view text, std::int64_t min, std::int64_t max);

/// A default outside the range is not shown.
template <std::integral T>
Flag number_flag(std::string names, std::string help, T& target, std::int64_t min,
                 std::int64_t max) {
  const bool shown = std::cmp_greater_equal(target, min) && std::cmp_less_equal(target, max);
  return {std::move(names), "N", std::move(help), shown ? std::to_string(target) : "",
          [&target, min, max](std::string_view text) {
            return parse_number(text, min, max).map([&](std::int64_t number) {
              target = static_cast<T>(number);
            });
          }};
}

/// Makes `flag` take only what `check` accepts.
Flag checked(Result<void> (*check)(std::string_view), Flag flag);

inline Flag required(Flag flag) {
  flag.required = true;
  return flag;
}

}  // namespace ramjet::cli
