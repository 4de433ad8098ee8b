#include "broker/survey/vitals.h"

#include <algorithm>

#include "broker/consume/consumption.h"
#include "broker/produce/sends.h"
#include "broker/registration/registration.h"
#include "broker/replication/replication.h"
#include "broker/retention/retention.h"
#include "broker/schedule/timetable.h"
#include "broker/transaction/coordinator.h"
#include "store/log_reader.h"

namespace ramjet::broker {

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

Latencies Vitals::latencies_of(std::initializer_list<protocol::RequestCode> codes) const {
  Latencies sum;
  for (const auto& [key, latencies] : server.times) {
    const auto& [code, outcome] = key;
    const bool is_plain = outcome.code == protocol::ResponseCode::success && !outcome.was_parked;
    if (is_plain && std::ranges::count(codes, code) > 0) sum += latencies;
  }
  return sum;
}

Latencies Vitals::send_latencies() const {
  using enum protocol::RequestCode;
  return latencies_of({send_message, send_message_v2, send_batch_message});
}

Latencies Vitals::pull_latencies() const {
  using enum protocol::RequestCode;
  return latencies_of({pull_message, lite_pull_message});
}

Task<Vitals> Gauges::read() const {
  Vitals vitals{.started_ms = started_ms,
                .topics = catalog.tables().topics.entries.size(),
                .groups = catalog.tables().groups.entries.size(),
                .name_servers = registration.reached(),
                .refusal = retention.refusal(),
                .pending_timers = timetable.pending(),
                .open_transactions = coordinator.open_count()};
  if (const auto due_ms = timetable.next_due_ms(); due_ms && timetable.is_leading()) {
    vitals.timer_delay_ms = std::max<std::int64_t>(0, wall_time_ms() - *due_ms);
  }
  vitals.server = co_await server.statistics();
  for (CoreId core = 0; core < core_count(); ++core) {
    co_await sends.call(core, &Sends::add_to, &vitals.pressure);
  }
  vitals.parked_pulls = co_await consumption.parked_pulls();
  vitals.store = co_await store.statistics();
  vitals.replication = co_await replication.ask_status();

  const auto space = co_await store.disk().space(store.layout().log_directory());
  if (space) vitals.disk = *space;
  if (store.log_start() < store.confirmed_end()) {
    const auto time_ms = co_await store.reader(this_core()).store_time_of({store.log_start()});
    if (time_ms) vitals.oldest_message_ms = *time_ms;
  }
  co_return vitals;
}

Task<Result<void>> Gauges::check_readiness() const {
  const protocol::ReplicationStatus status = co_await replication.ask_status();
  if (status.is_healthy) co_return {};
  co_return fail(
      std::errc::resource_unavailable_try_again, "{}",
      status.trouble.empty() ? "this replica has yet to hear its master" : status.trouble);
}

}  // namespace ramjet::broker
