#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "protocol/frame.h"
#include "protocol/security.h"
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
  /// In 2100.
  static constexpr std::int64_t max_due_at_ms = 4'102'444'800'000;

  std::string topic = "RamjetBench";
  std::int32_t queues = 16;
  protocol::Encoding encoding = protocol::Encoding::json;
  protocol::Security security;

  /// The connections that send, and the most requests that each leaves unanswered.
  unsigned connections = 4;
  unsigned window = 64;
  /// Of one message's body.
  std::uint64_t size = 1_KiB;
  /// Messages in one request.
  unsigned batch = 1;
  /// Messages a second from all connections together. With 0, each answer releases the next send.
  std::uint64_t rate = 0;

  /// Either makes each message a timer: due this long after its send was due, or at this
  /// millisecond since 1970.
  std::optional<Duration> delay;
  std::optional<std::int64_t> due_at_ms;
  /// Each timer is due later still, by a random time up to this.
  Duration spread{};
  /// Each message is a half, and is committed as soon as it is acknowledged.
  bool transactions = false;
  /// Count messages as they become visible, by the queues' ends.
  bool watch = false;

  /// The connections that share the queues and read them.
  unsigned consumers = 0;
  /// Each has that many consumers, and reads every message.
  unsigned groups = 1;
  /// By default the end if something is sent, else the start.
  std::optional<Origin> from;
  std::string group = "ramjet-bench-consumers";
  /// Whether each message that is read must be the next of its queue, with a body as sent.
  bool verify = false;
  /// If set, consumers pop with this invisible time, and a message counts once it is acknowledged.
  std::optional<Duration> invisible;
  bool keeps_leases = false;

  /// Runs first, and is not measured.
  Duration warmup{};
  std::optional<Duration> duration;
  /// How many to send, the warm-up's included, rounded up to whole batches.
  std::optional<std::uint64_t> messages;

  /// How long the broker may owe an answer and give none.
  Duration timeout = 30s;

  bool sends() const { return connections > 0; }
  bool reads() const { return consumers > 0; }
  /// `number` counts from 0.
  std::string group_name(unsigned number) const;
  bool has_timers() const { return delay || due_at_ms; }
  /// A commit is never answered, so only watching shows that it took effect.
  bool watches() const { return watch || transactions; }
  Origin origin() const { return from.value_or(sends() ? Origin::end : Origin::start); }
  bool only_reads_backlog() const { return !sends() && origin() == Origin::start; }

  /// With the warm-up. Work that ends by itself has none, unless it is given a duration.
  std::optional<Duration> time_limit() const;
};

/// Fails if the settings contradict each other, or ask for more than a frame or memory holds.
Result<void> check(const Workload& workload);

}  // namespace ramjet::bench
