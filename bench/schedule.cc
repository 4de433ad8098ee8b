#include "bench/schedule.h"

#include <algorithm>
#include <limits>

namespace ramjet::bench {
namespace {

/// How long after the end an overdue request may still leave. Dropping them all would hide a last
/// stall, and sending them all at a rate far beyond the broker's would never end.
constexpr Duration grace = 1s;

/// A rate times a duration in nanoseconds overflows 64 bits.
using Wide = unsigned __int128;
constexpr Wide nanoseconds_per_second = 1s / 1ns;

std::uint64_t requests_of_all(const Workload& workload) {
  std::uint64_t requests = std::numeric_limits<std::int64_t>::max();
  if (workload.messages) requests = (*workload.messages + workload.batch - 1) / workload.batch;
  if (const auto limit = workload.time_limit(); limit && workload.rate > 0) {
    const Wide due = Wide{workload.rate} * limit->count() / nanoseconds_per_second / workload.batch;
    requests = static_cast<std::uint64_t>(std::min<Wide>(requests, due));
  }
  return requests;
}

}  // namespace

Schedule::Schedule(const Workload& workload, unsigned connection, Instant start)
    : workload_(workload),
      connection_(connection),
      start_(start),
      requests_((requests_of_all(workload) + workload.connections - 1 - connection) /
                workload.connections) {
  if (const auto limit = workload.time_limit()) {
    cut_off_ = start + *limit + (workload.rate > 0 ? grace : 0s);
  }
}

std::optional<Instant> Schedule::due(std::uint64_t index) const {
  if (workload_.rate == 0) return std::nullopt;
  const std::uint64_t messages =
      (index * workload_.connections + connection_ + 1) * workload_.batch;
  return start_ + Duration(messages * nanoseconds_per_second / workload_.rate);
}

}  // namespace ramjet::bench
