#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ramjet::bench {

enum class Trial : std::uint8_t { cached, direct, discarded, fan_out };

/// In the enumerators' order.
inline constexpr std::array<std::string_view, 4> trial_names{"cached", "direct", "discarded",
                                                             "fanout"};
inline std::string_view name_of(Trial trial) {
  return trial_names[static_cast<std::size_t>(trial)];
}

/// Something that every message takes time from, and of which there is only so much.
struct Stage {
  /// For programs.
  std::string_view key;
  std::string_view title;
  double microseconds_per_message = 0;
  /// From 0 to 1.
  double utilisation = 0;
  /// Under group commit a write or a sync is nearly always in flight, and carries more as the load
  /// grows. So such a stage is to blame only if no other is saturated.
  bool is_a_wait = false;
};

/// One run of the scaling benchmark. Under fan-out, a message is one that a group has received.
struct Step {
  Trial trial{};
  unsigned cores = 0;
  /// Whether the generator had to run on the broker's CPUs.
  bool shares_cpus = false;
  /// As `ramjet bench load --json` printed it.
  std::string report;

  double per_second = 0;
  std::uint64_t errors = 0;
  double p99_microseconds = 0;
  double broker_microseconds_per_message = 0;
  std::vector<Stage> stages;

  const Stage& stage(std::string_view key) const;

  /// The titles of the stages that were saturated, the busiest first; or else what to change.
  std::string bottleneck() const;
};

}  // namespace ramjet::bench
