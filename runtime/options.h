#pragma once

namespace ramjet {

enum class Engine {
  /// io_uring, or epoll with a warning where io_uring cannot be set up.
  automatic,
  io_uring,
  epoll,
};

struct RuntimeOptions {
  static constexpr unsigned max_cores = 256;

  /// 0: as many as the CPU affinity and the container's limit allow.
  unsigned cores = 0;
  Engine engine = Engine::automatic;
  /// Whether each core keeps to one CPU. Servers do; tools that share the machine do not.
  bool pin = true;
  /// Whether a pinned core looks for more work for a moment before it sleeps.
  bool spin = true;
};

}  // namespace ramjet
