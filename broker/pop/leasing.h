#pragma once

#include <functional>
#include <random>

#include "broker/pop/lessor.h"
#include "broker/pop/reviver.h"
#include "broker/role/standing.h"

namespace ramjet::broker::pop {

/// POP consumption, for any protocol: it knows of no request or connection. The catalog's core owns
/// it, and any core may use it. Await stop() at the end.
class Leasing final : public LeaseInspector {
 public:
  Leasing(const Options& options, const Standing& standing, protocol::Host store_host,
          Catalog& catalog, store::Store& store, ConsumerOffsets& offsets, PerCore<Meter>& meters,
          Reviver::Horizon horizon);

  // For the catalog's core. The offsets and the timers start and lead before it, and stop after.
  Task<void> start();
  Task<void> lead();
  Task<void> stop();

  /// The haul is empty if nothing came in time. `is_connected` is asked on this core before it
  /// waits; once that is false, call dismiss().
  Task<Result<Haul>> pop(const Ask& ask, const std::function<bool()>& is_connected);
  /// Ends the client's waits.
  void dismiss(Patron gone);
  Task<Result<std::size_t>> count_waiters(Ask ask);

  /// Fails unless the topic has that queue. The key's topic id is filled in.
  Result<void> locate(Key& key);
  // Both take a key that has been located. See Lessor.
  [[clang::coro_wrapper]] Task<Result<void>> acknowledge(const Key& key, const Lease& lease) {
    return lessors_.call(owner_of(key.queue), &Lessor::acknowledge, &key, &lease);
  }
  Task<Result<Lease>> change(const Key& key, const Lease& lease, std::int64_t invisible_ms,
                             bool suspends);

  /// For the queue's core.
  void inspect(Place& place) override { lessors_.local().inspect(place); }

 private:
  Result<void> check_may_lease_for(std::int64_t invisible_ms) const;
  Result<const Topic*> check(const Ask& ask);
  std::vector<Lessor::Stop> plan(const Ask& ask, const Topic& topic,
                                 const std::string& retry_topic);
  Task<Result<Haul>> gather(const Ask& ask);
  Task<Result<Haul>> gather_once(const Ask& ask);
  Task<Result<Haul>> wait_for(const Ask* ask, store::TopicId topic);

  const Options& options_;
  const Standing& standing_;
  Catalog& catalog_;
  store::Store& store_;
  ConsumerOffsets& offsets_;
  LeaseLog log_;
  PerCore<Lobby> lobbies_;
  Redelivery redelivery_;
  PerCore<Lessor> lessors_;
  PerCore<std::minstd_rand> dice_;
  Reviver reviver_;
};

}  // namespace ramjet::broker::pop
