#include "tests/broker/node.h"

#include <doctest/doctest.h>
#include <fcntl.h>

#include <csignal>
#include <fstream>

namespace ramjet::test {

Node::Node(Settings overrides, const std::string& role)
    : settings(std::move(overrides)), how{.arguments = {role}, .directory = directory.path()} {
  const RuntimeOptions machine = runtime_options();
  settings.insert({{"runtime.cores", std::to_string(machine.cores)},
                   {"runtime.engine", machine.engine == Engine::epoll ? "epoll" : "io_uring"},
                   {"nameserver.listen", loopback(name_server_port)},
                   {"broker.listen", loopback(broker_port)},
                   {"store.dir", directory / "data"},
                   {"store.io", has_direct_writes() ? "direct" : "cached"},
                   {"http.listen", ""},
                   {"store.segment_size", "8MiB"},
                   // However full the machine's disk is.
                   {"store.force_clean", "false"},
                   {"store.refuse_percent", "100"}});
}

std::uint16_t Node::start() {
  launch();
  wait_until_ready();
  return broker_port;
}

void Node::launch() {
  Launch launch = how;
  for (const auto& [key, value] : settings) {
    launch.arguments.insert(launch.arguments.end(), {"--set", key + "=" + value});
  }
  process_.emplace(launch);
}

void Node::wait_until_ready() { process_->wait_for_output("is ready"); }

void Node::stop() {
  const int status = process_->stop(SIGTERM);
  if (status != 0) FAIL("ramjet stopped with ", status, "\n", process_->errors());
}

void Node::crash() { process_->stop(SIGKILL); }

/// Whoever opens a leased file for writing waits until the lease ends.
Descriptor Node::hang_next_segment() const {
  std::signal(SIGIO, SIG_IGN);
  const std::string draft = directory / "data/commitlog/next.tmp";
  Descriptor lease(open(draft.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0644));
  REQUIRE(fcntl(lease.number(), F_SETLEASE, F_RDLCK) == 0);
  return lease;
}

std::int64_t Node::memory(const std::string& kind) const {
  std::ifstream status("/proc/" + std::to_string(process_->id()) + "/status");
  std::string word;
  while (status >> word && word != kind + ":") {
  }
  std::int64_t kibibytes = 0;
  if (!(status >> kibibytes)) FAIL("cannot read ", kind);
  return kibibytes * 1024;
}

Node& shared_node() {
  // Stopped cleanly at the end, so that a leak or a hang after all those requests fails the run.
  static struct Shared : Node {
    Shared() { launch(); }
    ~Shared() { stop(); }
  } node;
  if (!node.process().running()) {
    FAIL_CHECK("the shared server has died\n", node.process().errors());
    node.launch();
  }
  node.wait_until_ready();
  return node;
}

}  // namespace ramjet::test
