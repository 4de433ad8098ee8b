#include "broker/survey/vitals.h"

#include <algorithm>

namespace ramjet::broker {
namespace {

Latencies latencies_of(const protocol::Server::Statistics& server,
                       std::initializer_list<protocol::RequestCode> codes) {
  Latencies sum;
  for (const auto& [key, latencies] : server.times) {
    const auto& [code, outcome] = key;
    const bool is_plain = outcome.code == protocol::ResponseCode::success && !outcome.was_parked;
    if (is_plain && std::ranges::count(codes, code) > 0) sum += latencies;
  }
  return sum;
}

}  // namespace

std::optional<double> Vitals::disk_used_ratio() const {
  if (!disk || disk->used_bytes == 0) return std::nullopt;
  const auto used = static_cast<double>(disk->used_bytes);
  return used / (used + static_cast<double>(disk->available_bytes));
}

std::optional<std::int64_t> Vitals::replica_lag_bytes() const {
  std::optional<std::int64_t> longest;
  for (const auto& replica : replication.replicas) {
    longest = std::max(longest.value_or(0), replication.log_end - replica.log_end);
  }
  return longest;
}

Latencies Vitals::send_latencies() const {
  using enum protocol::RequestCode;
  return latencies_of(server, {send_message, send_message_v2, send_batch_message});
}

Latencies Vitals::pull_latencies() const {
  using enum protocol::RequestCode;
  return latencies_of(server, {pull_message, lite_pull_message});
}

}  // namespace ramjet::broker
