#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/descriptor.h"
#include "tests/support/text.h"

namespace ramjet::test {

/// How to start the built `ramjet`. A test program that does so calls ramjet_test_needs_program.
struct Launch {
  std::vector<std::string> arguments;
  /// "NAME=value", on top of the test's own environment.
  std::vector<std::string> environment;
  /// All of standard input.
  std::string input;
  /// The working directory; the test's own if empty.
  std::string directory;
  /// Runs in the child between fork and exec, so it may make system calls and little else.
  std::function<void()> set_up;
  /// Another program, to be found on PATH, in the place of `ramjet`.
  std::string program{};
};

struct Finished {
  int status = 0;
  std::string output;
  std::string errors;
};

/// A running `ramjet`, which dies with this object or with the thread that started it. Its output
/// goes to memory, so it never waits for the test to read. A sanitizer's report fails the test.
/// Waits block; one that runs out of patience fails the test and shows the output.
class Process {
 public:
  explicit Process(const Launch& launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  bool running();
  /// With SIGSTOP, returns once every thread has stopped.
  void signal(int number);

  /// Standard output and standard error so far.
  std::string output() const;
  std::string errors() const;

  /// Fails the test at once if the process ends before `condition` holds.
  void wait_until(std::string_view what, const std::function<bool()>& condition);
  void wait_for_output(std::string_view text);
  void wait_for_errors(std::string_view text);

  /// The exit code, or 128 plus the fatal signal.
  int wait_for_exit();
  /// Waits for the exit, and yields it with all the output.
  Finished finish();
  /// Sends a signal, then waits for the exit.
  int stop(int signal_number);

 private:
  Descriptor output_;
  Descriptor errors_;
  pid_t id_ = -1;
  std::optional<int> status_;
};

/// Runs `ramjet` to its end.
Finished run_program(const Launch& launch);

}  // namespace ramjet::test
