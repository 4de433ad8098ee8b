#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "protocol/frame.h"
#include "runtime/clock.h"
#include "runtime/result.h"
#include "runtime/units.h"

namespace ramjet::bench {

/// Where consumers begin in each queue.
enum class Origin { start, end };

/// What to send and read, and for how long.
struct Workload {
  static constexpr std::uint64_t min_size = 16;
  static constexpr unsigned max_connections = 10'000;
  static constexpr unsigned max_window = 65'536;
  static constexpr Duration default_duration = 10s;

  std::string topic = "RamjetBench";
  std::int32_t queues = 16;
  protocol::Encoding encoding = protocol::Encoding::json;

  /// The connections that send, and the most requests that each leaves unanswered.
  unsigned connections = 4;
  unsigned window = 64;
  /// Of one message's body.
  std::uint64_t size = 1_KiB;
  /// Messages in one request.
  unsigned batch = 1;
  /// Messages a second from all connections together. With 0, each answer releases the next send.
  std::uint64_t rate = 0;

  /// The connections that share the queues and read them.
  unsigned consumers = 0;
  /// By default the end if something is sent, else the start.
  std::optional<Origin> from;

  /// Runs first, and is not measured.
  Duration warmup{};
  std::optional<Duration> duration;
  /// How many to send, the warm-up's included, rounded up to whole batches.
  std::optional<std::uint64_t> messages;

  /// How long the broker may owe an answer and give none.
  Duration timeout = 30s;

  bool sends() const { return connections > 0; }
  bool reads() const { return consumers > 0; }
  Origin origin() const { return from.value_or(sends() ? Origin::end : Origin::start); }
  bool only_reads_backlog() const { return !sends() && origin() == Origin::start; }

  /// With the warm-up. Work that ends by itself has none, unless it is given a duration.
  std::optional<Duration> time_limit() const;
};

/// Fails if the settings contradict each other, or ask for more than a frame or memory holds.
Result<void> check(const Workload& workload);

}  // namespace ramjet::bench
