#pragma once

#include <absl/strings/str_split.h>
#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "tests/support/machine.h"
#include "tests/support/ports.h"
#include "tests/support/process.h"
#include "tests/support/text.h"

namespace ramjet::test {

using Strings = std::vector<std::string>;

inline Strings lines_of(const std::string& text) {
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

/// Requires a failure with this status and one line of explanation, and yields the line.
inline std::string complaint(int status, const Finished& finished) {
  CAPTURE(finished.errors);
  CHECK(finished.status == status);
  CHECK(lines_of(finished.errors).size() == 1);
  return finished.errors;
}

inline std::string output_of(const Finished& finished) {
  REQUIRE_MESSAGE(finished.status == 0, finished.errors);
  return finished.output;
}

/// Ports and a directory for a server, and the way to run commands against it.
struct Site {
  Launch server(const std::string& role, const Strings& settings = {}) const {
    Launch launch{
        .arguments = {role, "--set", "nameserver.listen=" + nameserver, "--set",
                      "broker.listen=" + loopback(broker_port), "--set", "store.segment_size=1MiB",
                      "--set", "runtime.cores=2", "--set", "http.listen="},
        .directory = directory.path()};
    for (const std::string& setting : settings) launch.arguments.push_back("--set=" + setting);
    return launch;
  }

  Launch command(Strings arguments, std::string input = "") const {
    return {std::move(arguments), {"NAMESRV_ADDR=" + nameserver}, std::move(input), "", {}};
  }

  Finished run(Strings arguments, std::string input = "") const {
    return run_program(command(std::move(arguments), std::move(input)));
  }

  std::string operator()(Strings arguments, std::string input = "") const {
    return output_of(run(std::move(arguments), std::move(input)));
  }

  const std::string nameserver = loopback(free_port());
  const std::uint16_t broker_port = free_port();
  const ScratchDirectory directory;
};

struct Served : Site {
  explicit Served(const Strings& settings = {}) : process(server("serve", settings)) {
    process.wait_for_output("is ready");
  }

  Process process;
};

}  // namespace ramjet::test
