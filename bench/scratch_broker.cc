#include "bench/scratch_broker.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

namespace ramjet::bench {
namespace {

bool is_free(int port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return bind(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

/// A broker also takes the port two below and the one above.
Result<std::uint16_t> free_port() {
  std::random_device random;
  // Below the ports that the kernel gives to outgoing connections.
  std::uniform_int_distribution<std::uint16_t> ports(20'000, 32'000);
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::uint16_t port = ports(random);
    if (std::ranges::all_of(std::array{port - 2, +port, port + 1}, is_free)) return port;
  }
  return fail(std::errc::address_in_use, "found no free port for the broker");
}

std::string last_line_of(const std::string& path) {
  std::ifstream file(path);
  std::string last = "it gave no reason";
  for (std::string line; std::getline(file, line);) last = line;
  return last;
}

}  // namespace

Result<std::unique_ptr<ScratchBroker>> ScratchBroker::start(
    const std::string& parent_directory, const std::vector<std::string>& settings) {
  const auto port = free_port();
  if (!port) return pass_on(port);
  std::string directory = std::filesystem::path(parent_directory) / "ramjet-bench-XXXXXX";
  if (mkdtemp(directory.data()) == nullptr) {
    return fail_with_errno(errno, fmt::format("cannot make a store in {}", parent_directory));
  }
  std::unique_ptr<ScratchBroker> broker(new ScratchBroker(directory));
  broker->target_.broker = {"127.0.0.1", *port};

  std::vector<std::string> arguments{"ramjet", "broker"};
  const auto set = [&](const std::string& setting) {
    arguments.insert(arguments.end(), {"--set", setting});
  };
  std::ranges::for_each(settings, set);
  set("store.dir=" + directory + "/store");
  set("http.listen=");
  set("broker.listen=" + broker->target_.broker.text());

  if (const auto spawned = broker->spawn(std::move(arguments)); !spawned) return pass_on(spawned);
  if (const auto ready = broker->wait_until_ready(); !ready) return pass_on(ready);
  return broker;
}

ScratchBroker::~ScratchBroker() {
  if (target_.process) {
    // A clean stop would first sync a store that is about to be removed.
    kill(*target_.process, SIGKILL);
    waitpid(*target_.process, nullptr, 0);
  }
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

Result<void> ScratchBroker::spawn(std::vector<std::string> arguments) {
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& text) { return text.data(); });

  std::array<int, 2> ends{};
  const Descriptor log(open(log_path().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!log.valid() || pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail_with_errno(errno, "cannot capture the broker's output");
  }
  output_ = Descriptor(ends[0]);
  const Descriptor child_output(ends[1]);

  const pid_t child = fork();
  if (child < 0) return fail_with_errno(errno, "cannot start a broker");
  if (child == 0) {
    // It must not outlive a benchmark that is killed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(child_output.number(), STDOUT_FILENO);
    dup2(log.number(), STDERR_FILENO);
    execv("/proc/self/exe", argv.data());
    _exit(EXIT_FAILURE);
  }
  target_.process = child;
  return {};
}

Result<void> ScratchBroker::wait_until_ready() const {
  std::string banner;
  for (char byte = 0; read(output_.number(), &byte, 1) == 1;) {
    banner += byte;
    if (banner.ends_with("is ready")) return {};
  }
  return fail(std::errc::no_such_process, "the broker did not start: {}", last_line_of(log_path()));
}

}  // namespace ramjet::bench
