#include "bench/workload.h"

#include <algorithm>

#include "protocol/frame_writer.h"
#include "protocol/names.h"

namespace ramjet::bench {
namespace {

/// More than a message's share of a request, apart from its body.
constexpr std::uint64_t message_overhead_bytes = 128;
constexpr std::uint64_t max_bytes_in_flight = 4_GiB;
constexpr Duration max_time = 365 * 24h;

Failure invalid(std::string_view reason) { return fail(std::errc::invalid_argument, "{}", reason); }

Result<void> check_kind_of_message(const Workload& workload) {
  const bool is_held = workload.has_timers() || workload.transactions;
  if (!workload.sends() && (is_held || workload.watch)) {
    return invalid(
        "--delay, --due-at, --transactions and --watch are about sends, and "
        "--connections 0 makes none");
  }
  if (workload.delay.has_value() + workload.due_at_ms.has_value() + workload.transactions > 1) {
    return invalid("choose one of --delay, --due-at and --transactions");
  }
  if (is_held && workload.batch > 1) return invalid("a --batch holds no timers or transactions");
  if (workload.spread > 0s && !workload.has_timers()) {
    return invalid("--spread needs --delay or --due-at");
  }
  if (std::max(workload.delay.value_or(0s), workload.spread) > max_time) {
    return invalid("--delay and --spread may each be a year at most");
  }
  return {};
}

}  // namespace

std::optional<Duration> Workload::time_limit() const {
  if (!duration && (messages || only_reads_backlog())) return std::nullopt;
  return warmup + duration.value_or(default_duration);
}

std::string Workload::group_name(unsigned number) const {
  return number == 0 ? group : fmt::format("{}-{}", group, number + 1);
}

Result<void> check(const Workload& workload) {
  if (auto named = protocol::check_topic_name(workload.topic); !named) return named;
  if (auto named = protocol::check_group_name(workload.group_name(workload.groups - 1)); !named)
    return named;
  if (!workload.sends() && !workload.reads()) {
    return invalid("with --connections 0 there is nothing to do but read: add --consumers");
  }
  if (!workload.sends() && (workload.rate > 0 || workload.messages)) {
    return invalid("--rate and --messages are about sends, and --connections 0 makes none");
  }
  if (auto kind = check_kind_of_message(workload); !kind) return kind;
  if (!workload.reads() && workload.from) return invalid("--from needs --consumers");
  if (!workload.reads() && workload.invisible) return invalid("--pop needs --consumers");
  if (!workload.reads() && workload.groups > 1) return invalid("--groups needs --consumers");
  if (workload.invisible && workload.groups > 1) return invalid("--pop takes only one group");
  if (workload.consumers * workload.groups > Workload::max_connections) {
    return invalid("--consumers times --groups is over 10000 connections");
  }
  if (workload.keeps_leases && !workload.invisible) return invalid("--no-ack needs --pop");
  if (!workload.reads() && workload.verify) return invalid("--verify needs --consumers");
  if (std::cmp_greater(workload.consumers, workload.queues)) {
    return invalid("each consumer needs a queue: lower --consumers or raise --queues");
  }
  if (workload.duration == Duration::zero()) return invalid("--duration must be more than 0");
  if (workload.timeout == Duration::zero()) return invalid("--timeout must be more than 0");
  if (std::max({workload.warmup, workload.duration.value_or(0s), workload.timeout}) > max_time) {
    return invalid("--warmup, --duration and --timeout may each be a year at most");
  }

  const std::uint64_t request_bytes = workload.batch * (workload.size + message_overhead_bytes);
  if (request_bytes > protocol::max_body_bytes) {
    return invalid("--batch times --size is more than one 16MiB request holds");
  }
  if (request_bytes * workload.window * workload.connections > max_bytes_in_flight) {
    return invalid(
        "over 4GiB would be in flight: lower --connections, --window, --batch or --size");
  }
  return {};
}

}  // namespace ramjet::bench
