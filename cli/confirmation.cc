#include "cli/confirmation.h"

#include <absl/strings/ascii.h>
#include <unistd.h>

#include <iostream>

#include "cli/output.h"

namespace ramjet::cli {

Flag yes_flag(bool& target) { return switch_flag("-y,--yes", "Do not ask first", target); }

Result<void> confirm(bool is_sure, std::string_view consequence) {
  if (is_sure) return {};
  if (isatty(STDIN_FILENO) == 0) {
    return fail(Exit::declined, "{} Nothing was done: there is no terminal to ask on, so add --yes",
                consequence);
  }
  if (auto flushed = flush_output(); !flushed) return flushed;
  std::cerr << shown(consequence) << " Go on? [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  answer = absl::AsciiStrToLower(absl::StripAsciiWhitespace(answer));
  if (answer == "y" || answer == "yes") return {};
  return fail(Exit::declined, "nothing was done");
}

}  // namespace ramjet::cli
