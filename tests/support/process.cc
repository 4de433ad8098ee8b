#include "tests/support/process.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

Descriptor memory_file() {
  Descriptor file(memfd_create("ramjet-test", MFD_CLOEXEC));
  REQUIRE(file.valid());
  REQUIRE(fcntl(file.number(), F_SETFL, O_APPEND) == 0);
  return file;
}

std::string contents_of(const Descriptor& file) {
  struct stat status{};
  fstat(file.number(), &status);
  std::string contents(static_cast<std::size_t>(status.st_size), '\0');
  const ssize_t count = pread(file.number(), contents.data(), contents.size(), 0);
  contents.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return contents;
}

std::vector<std::string> environment_with(const std::vector<std::string>& overrides) {
  std::vector<std::string> environment = overrides;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view entry = *inherited;
    const std::string_view name = entry.substr(0, entry.find('=') + 1);
    const auto overrides_it = [&](const std::string& other) { return other.starts_with(name); };
    if (std::ranges::none_of(overrides, overrides_it)) environment.emplace_back(entry);
  }
  return environment;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Process::Process(const Launch& launch) : output_(memory_file()), errors_(memory_file()) {
  const Descriptor input = memory_file();
  REQUIRE(pwrite(input.number(), launch.input.data(), launch.input.size(), 0) ==
          std::ssize(launch.input));

  std::vector<std::string> arguments = launch.arguments;
  arguments.insert(arguments.begin(), launch.program.empty() ? RAMJET_PROGRAM : launch.program);
  std::vector<std::string> environment = environment_with(launch.environment);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(environment);

  const pid_t parent = getpid();
  id_ = fork();
  if (id_ != 0) {
    REQUIRE(id_ > 0);
    return;
  }

  constexpr int cannot_run = 127;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(cannot_run);
  dup2(input.number(), STDIN_FILENO);
  dup2(output_.number(), STDOUT_FILENO);
  dup2(errors_.number(), STDERR_FILENO);
  if (launch.directory.empty() || chdir(launch.directory.c_str()) == 0) {
    if (launch.set_up) launch.set_up();
    execvpe(argv[0], argv.data(), envp.data());
  }
  std::perror(argv[0]);
  _exit(cannot_run);
}

Process::~Process() {
  if (running()) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  const std::string text = errors();
  if (contains(text, "Sanitizer") || contains(text, "runtime error:")) FAIL_CHECK(text);
}

bool Process::running() {
  int status = 0;
  if (!status_ && waitpid(id_, &status, WNOHANG) == id_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

void Process::signal(int number) {
  if (!running()) FAIL("the process has already ended with ", *status_, "\n", output(), errors());
  kill(id_, number);
  if (number != SIGSTOP) return;
  // One thread takes the signal, and the others run on until it has been scheduled.
  siginfo_t change{};
  REQUIRE(waitid(P_PID, id_, &change, WSTOPPED | WEXITED | WNOWAIT) == 0);
  REQUIRE(change.si_code == CLD_STOPPED);
}

std::string Process::output() const { return contents_of(output_); }
std::string Process::errors() const { return contents_of(errors_); }

void Process::wait_until(std::string_view what, const std::function<bool()>& condition) {
  bool met = false;
  const bool in_time = eventually([&] {
    // In this order, so that a process's last words are seen.
    const bool ended = !running();
    met = condition();
    return met || ended;
  });
  if (met) return;
  const std::string reason =
      in_time ? "the process ended with " + std::to_string(*status_) : "patience ran out";
  FAIL("waiting for ", std::string(what), ": ", reason, "\n", output(), errors());
}

void Process::wait_for_output(std::string_view text) {
  wait_until(text, [&] { return contains(output(), text); });
}

void Process::wait_for_errors(std::string_view text) {
  wait_until(text, [&] { return contains(errors(), text); });
}

int Process::wait_for_exit() {
  wait_until("the exit", [&] { return status_.has_value(); });
  return *status_;
}

Finished Process::finish() {
  const int status = wait_for_exit();
  return {status, output(), errors()};
}

int Process::stop(int signal_number) {
  signal(signal_number);
  return wait_for_exit();
}

Finished run_program(const Launch& launch) { return Process(launch).finish(); }

}  // namespace ramjet::test
