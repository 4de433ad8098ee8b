#include "bench/scaling/scratch_broker.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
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

Result<std::unique_ptr<ScratchBroker>> ScratchBroker::start(const Options& options) {
  const auto port = free_port();
  if (!port) return pass_on(port);
  std::string directory = std::filesystem::path(options.parent_directory) / "ramjet-bench-XXXXXX";
  if (mkdtemp(directory.data()) == nullptr) {
    return fail_with_errno(errno,
                           fmt::format("cannot make a store in {}", options.parent_directory));
  }
  std::unique_ptr<ScratchBroker> broker(new ScratchBroker(directory, {options.host, *port}));
  if (const auto launched = broker->launch(options); !launched) return pass_on(launched);
  return broker;
}

ScratchBroker::~ScratchBroker() {
  child_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

Result<void> ScratchBroker::launch(const Options& options) {
  std::vector<std::string> arguments{"ramjet", "broker"};
  if (options.discards_log) arguments = {"ramjet", "bench", "sink"};
  const auto set = [&](const std::string& setting) {
    arguments.insert(arguments.end(), {"--set", setting});
  };
  std::ranges::for_each(options.settings, set);
  set("store.dir=" + directory_ + "/store");
  set("http.listen=");
  set("broker.listen=" + address_.text());

  const std::string log_path = directory_ + "/broker.log";
  const Descriptor log(open(log_path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!log.valid()) return fail_with_errno(errno, "cannot capture the broker's output");
  auto child = Child::start(
      {.arguments = std::move(arguments), .cpus = options.cpus, .errors = log.number()});
  if (!child) return pass_on(child);
  child_ = std::move(*child);

  constexpr std::string_view ready = "is ready";
  if (child_->read_until(ready).find(ready) != std::string::npos) return {};
  return fail(std::errc::no_such_process, "the broker did not start: {}", last_line_of(log_path));
}

}  // namespace ramjet::bench
