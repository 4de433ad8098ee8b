#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

#include "runtime/log_sink.h"
#include "runtime/task.h"
#include "tests/simulation/random.h"

namespace ramjet::simulation {

/// The real reactors, taken in turns on one thread, in an order and on a clock that depend only on
/// a seed. In a program that links it, now() and wall_time_ms() read that clock. One at a time.
class Simulator final : private log::Sink {
 public:
  Simulator(std::uint64_t seed, bool prints_trace);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  ~Simulator();

  /// Runs `main` on core 0 of a fresh machine, to its end. Aborts if it hangs.
  void run(unsigned cores, Task<void> main);

  std::uint64_t seed() const { return seed_; }
  Random& random() { return random_; }

  /// Adds a line to the trace.
  template <typename... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) {
    record(fmt::vformat(format, fmt::make_format_args(args...)));
  }

  /// Of every line, and of its time.
  std::uint64_t trace_hash() const { return trace_hash_; }

 private:
  void record(std::string_view line);
  /// What is logged is printed but not hashed, since a throttle may remember an earlier seed.
  void take(std::string_view line) override;

  const std::uint64_t seed_;
  Random random_;
  const bool prints_trace_;
  std::uint64_t trace_hash_ = 0;
};

}  // namespace ramjet::simulation
