#include "cli/command.h"

#include "config/quantity.h"

namespace ramjet::cli {
namespace {

class ExitCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "exit"; }
  std::string message(int status) const override { return fmt::format("exit status {}", status); }
};

const ExitCategory exit_category;

}  // namespace

std::error_code make_error_code(Exit exit) { return {static_cast<int>(exit), exit_category}; }

Exit exit_for(const Error& error) {
  return error.code.category() == exit_category ? Exit{error.code.value()} : Exit::failure;
}

Flag switch_flag(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), "", [&target](std::string_view) {
            target = true;
            return Result<void>();
          }};
}

Flag text_flag(std::string names, std::string value_name, std::string help, std::string& target) {
  return {std::move(names), std::move(value_name), std::move(help), target,
          [&target](std::string_view text) {
            target = text;
            return Result<void>();
          }};
}

Flag repeated_flag(std::string names, std::string value_name, std::string help,
                   std::vector<std::string>& target) {
  return {.names = std::move(names),
          .value_name = std::move(value_name),
          .help = std::move(help),
          .accept =
              [&target](std::string_view text) {
                target.emplace_back(text);
                return Result<void>();
              },
          .repeats = true};
}

Flag size_flag(std::string names, std::string help, std::uint64_t& target, std::uint64_t min,
               std::uint64_t max) {
  return {
      std::move(names), "SIZE", std::move(help), config::size_text(target),
      [&target, min, max](std::string_view text) {
        return config::parse_size(text, min, max).map([&](std::uint64_t size) { target = size; });
      }};
}

Flag duration_flag(std::string names, std::string help, Duration& target) {
  return {std::move(names), "TIME", std::move(help), config::duration_text(target),
          [&target](std::string_view text) {
            return config::parse_duration(text).map([&](Duration parsed) { target = parsed; });
          }};
}

Flag endpoint_flag(std::string names, std::string help, Endpoint& target) {
  return {std::move(names), "ADDR", std::move(help), target.host.empty() ? "" : target.text(),
          [&target](std::string_view text) {
            return Endpoint::parse(text).map([&](const Endpoint& parsed) { target = parsed; });
          }};
}

Result<std::int64_t> parse_number(std::string_view text, std::int64_t min, std::int64_t max) {
  return config::parse_integer(text, min, max);
}

Flag checked(Result<void> (*check)(std::string_view), Flag flag) {
  flag.accept = [check, accept = flag.accept](std::string_view text) {
    return check(text).and_then([&] { return accept(text); });
  };
  return flag;
}

}  // namespace ramjet::cli
