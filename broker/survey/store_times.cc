#include "broker/survey/store_times.h"

#include "runtime/pacer.h"
#include "store/log_reader.h"
#include "store/queue_shard.h"

namespace ramjet::broker {

Task<void> StoreTimes::find(std::span<const TimeQuery> queries, Instant deadline) {
  Gate calls;
  for (CoreId core = 0; core < core_count() && !queries.empty(); ++core) {
    calls.spawn(call_on(core, *this, &StoreTimes::find_here, queries, deadline));
  }
  co_await calls.drain();
}

Task<void> StoreTimes::find_here(std::span<const TimeQuery> queries, Instant deadline) {
  constexpr int reads_in_flight = 8;
  Gate workers;
  for (int i = 0; i < reads_in_flight; ++i) workers.spawn(work_through(&queries, deadline));
  co_await workers.drain();
}

Task<void> StoreTimes::work_through(std::span<const TimeQuery>* rest, Instant deadline) {
  constexpr std::size_t steps_per_query = 16;
  const std::size_t most_recent = 65'536 / core_count();
  auto& [recent, earlier] = memories_.local();
  for (Pacer pacer; !rest->empty();) {
    const TimeQuery query = rest->front();
    *rest = rest->subspan(1);
    if (owner_of(query.queue) != this_core()) continue;
    if (pacer.is_due(steps_per_query)) co_await next_turn();

    const std::pair key(query.queue, query.offset);
    std::optional<std::int64_t> time_ms;
    for (const Known* known : {&recent, &earlier}) {
      if (const auto found = known->find(key); found != known->end()) time_ms = found->second;
    }
    if (!time_ms && now() < deadline) time_ms = co_await read(query);
    if (!time_ms) continue;
    *query.time_ms = time_ms;
    if (recent.size() >= most_recent) earlier = std::exchange(recent, {});
    recent.emplace(key, *time_ms);
  }
}

Task<std::optional<std::int64_t>> StoreTimes::read(TimeQuery query) {
  const auto entries = co_await store_.queues(this_core()).read(query.queue, query.offset, 1);
  if (!entries || entries->empty() || entries->front().is_void()) co_return std::nullopt;
  const auto time_ms = co_await store_.reader(this_core()).store_time_of(entries->front());
  co_return time_ms ? std::optional(*time_ms) : std::nullopt;
}

}  // namespace ramjet::broker
