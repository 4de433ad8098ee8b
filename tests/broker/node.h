#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tests/support/machine.h"
#include "tests/support/ports.h"
#include "tests/support/process.h"

namespace ramjet::test {

/// Values for `--set`, by key.
using Settings = std::map<std::string, std::string>;

inline Settings small_segments() {
  return {{"store.segment_size", "1MiB"}, {"broker.max_message_size", "256KiB"}};
}

/// A `ramjet serve`, `broker` or `nameserver` whose ports and files outlast its restarts.
class Node {
 public:
  /// Starts nothing. `overrides` win over the test's machine and its small segments.
  explicit Node(Settings overrides = {}, const std::string& role = "serve");

  /// Yields the broker's port, once the node is ready.
  std::uint16_t start();
  void launch();
  void wait_until_ready();

  /// SIGTERM, which must end in exit code 0.
  void stop();
  /// SIGKILL.
  void crash();

  /// Until the descriptor closes, the log cannot get its next segment, as if the disk hung.
  [[nodiscard]] Descriptor hang_next_segment() const;

  Process& process() { return *process_; }

  /// A line of /proc/PID/status, such as "VmRSS", in bytes.
  std::int64_t memory(const std::string& kind) const;

  const std::uint16_t broker_port = free_port();
  const std::uint16_t name_server_port = free_port();
  const ScratchDirectory directory;
  /// Both are read at each launch.
  Settings settings;
  Launch how;

 private:
  std::optional<Process> process_;
};

/// A `ramjet serve` for the tests that keep to topics and groups of their own.
Node& shared_node();

}  // namespace ramjet::test
