#include "broker/survey/gauges.h"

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
