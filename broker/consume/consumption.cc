#include "broker/consume/consumption.h"

#include <algorithm>

#include "broker/offsets/slave_offsets.h"
#include "runtime/pacer.h"

namespace ramjet::broker {
namespace {

/// An elected master that is killed may be its own successor, and its file is then the only copy.
Duration save_interval_of(const Options& options) {
  if (options.replication.role != ReplicationRole::elected) return options.offset_save_interval;
  return std::min<Duration>(options.offset_save_interval, 1s);
}

}  // namespace

Consumption::Consumption(const Options& options, const Standing& standing, Catalog& catalog,
                         Members& members, Producers& producers, store::Store& store,
                         protocol::Server& server, PerCore<Meter>& meters)
    : options_(options),
      store_(store),
      offsets_(save_interval_of(options), catalog, store),
      offset_queries_(catalog, offsets_, store),
      queue_locks_(options.lock_timeout, standing, catalog),
      filters_([&](CoreId) { return FilterCompiler(options.sql_filters); }),
      heartbeats_([&](CoreId core) {
        return Heartbeats(standing, catalog, members, producers, filters_.of(core));
      }),
      scanners_([&](CoreId core) {
        return Scanner(standing, store.queues(core), catalog.view(core), offsets_, core);
      }),
      pulls_([&](CoreId core) {
        return Pulls(options, catalog, members, offsets_, scanners_, filters_.of(core), store,
                     meters.of(core), core);
      }),
      rewinds_(options, standing, catalog, members, offsets_, offset_queries_, scanners_, server),
      status_polls_(members, server) {}

void Consumption::register_with(protocol::Router& router, CoreId core) {
  heartbeats_.of(core).register_with(router);
  pulls_.of(core).register_with(router);
  offset_queries_.register_with(router);
  queue_locks_.register_with(router);
  rewinds_.register_with(router);
  status_polls_.register_with(router);
}

Task<Result<void>> Consumption::start() {
  if (store_.is_leading()) co_await begin_watching();
  co_return co_await offsets_.load();
}

Task<Result<void>> Consumption::lead() {
  co_await begin_watching();
  co_return co_await offsets_.lead();
}

Task<void> Consumption::begin_watching() {
  for (CoreId core = 0; core < core_count(); ++core) {
    co_await call_on(core, offsets_.footprints(core), &Footprints::begin_watching);
  }
}

Task<Result<void>> Consumption::collect_from_slaves(Endpoint advertised) {
  if (options_.replication.follows()) co_return {};
  auto copies = co_await ask_slaves_for_offsets(options_, std::move(advertised));
  co_return co_await offsets_.take_progress(std::move(copies));
}

Task<void> Consumption::inspect(std::span<Place> places) {
  Gate calls;
  for (CoreId core = 0; core < core_count(); ++core) {
    calls.spawn(call_on(core, *this, &Consumption::inspect_here, places));
  }
  co_await calls.drain();
}

Task<void> Consumption::inspect_here(std::span<Place> places) {
  store::QueueShard& queues = store_.queues(this_core());
  co_await queues.catch_up();
  Pacer pacer;
  for (Place& place : places) {
    if (owner_of(place.queue) != this_core()) continue;
    if (pacer.is_due()) co_await next_turn();
    place.range = queues.range(place.queue);
    if (place.group.empty()) continue;
    offsets_.inspect(place);
    queue_locks_.inspect(place);
    leases_->inspect(place);
  }
}

Task<std::size_t> Consumption::parked_pulls() {
  std::size_t count = 0;
  for (CoreId core = 0; core < core_count(); ++core) {
    count += co_await scanners_.call(core, &Scanner::parked_pulls);
  }
  co_return count;
}

}  // namespace ramjet::broker
