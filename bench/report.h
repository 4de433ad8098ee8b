#pragma once

#include <optional>

#include "bench/figures.h"
#include "bench/tally.h"

namespace ramjet::bench {

/// The messages that went one way.
struct Flow {
  Tally tally;
  /// From the end of the warm-up to the last answer. Timers' arrivals count from when the first was
  /// due, if that is later.
  Duration elapsed{};

  double per_second() const {
    return elapsed > 0s ? static_cast<double>(tally.counts.messages) / in_seconds(elapsed) : 0;
  }
};

/// What a run measured. Its main flow has at least one message.
struct Report {
  /// Each is absent if the workload had no such part.
  std::optional<Flow> sent;
  std::optional<Flow> received;
  std::optional<Flow> visible;
  Duration generator_cpu{};
  /// From 0 to 1: of its busiest thread, or of all the CPUs that it may use if that is more.
  double generator_utilisation = 0;
  std::optional<Duration> broker_cpu;

  const Flow& main_flow() const { return sent ? *sent : received.value(); }

  Duration elapsed() const {
    const auto of = [](const auto& flow) { return flow ? flow->elapsed : Duration::zero(); };
    return std::max({of(sent), of(received), of(visible)});
  }

  /// A message that is both sent and read counts once.
  double microseconds_per_message(Duration cpu) const {
    return in_microseconds(cpu) / static_cast<double>(main_flow().tally.counts.messages);
  }
};

}  // namespace ramjet::bench
