#include "bench/scaling/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "bench/interrupt.h"
#include "runtime/cpus.h"

namespace ramjet::bench {

Result<std::unique_ptr<Child>> Child::start(Launch launch) {
  std::vector<char*> argv(launch.arguments.size() + 1);
  std::ranges::transform(launch.arguments, argv.begin(),
                         [](std::string& text) { return text.data(); });

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail_with_errno(errno, "cannot make a pipe");
  Descriptor output(ends[0]);
  const Descriptor its_output(ends[1]);

  const pid_t id = fork();
  if (id < 0) return fail_with_errno(errno, "cannot start a process");
  if (id == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(its_output.number(), STDOUT_FILENO);
    dup2(launch.errors, STDERR_FILENO);
    if (pin_this_thread(launch.cpus)) execv(launch.program, argv.data());
    _exit(EXIT_FAILURE);
  }
  return std::unique_ptr<Child>(new Child(id, std::move(output)));
}

Child::~Child() {
  // A broker's clean stop would first sync a store that is about to be removed.
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

std::string Child::read_until(std::string_view sought) const {
  constexpr int look_interval_ms = 100;
  std::string text;
  std::array<char, 4096> block{};
  while (text.find(sought) == std::string::npos && !is_interrupted()) {
    pollfd wanted{.fd = output_.number(), .events = POLLIN};
    if (poll(&wanted, 1, look_interval_ms) != 1) continue;
    const ssize_t count = read(output_.number(), block.data(), block.size());
    if (count <= 0) break;
    text.append(block.data(), count);
  }
  return text;
}

}  // namespace ramjet::bench
