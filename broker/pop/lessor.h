#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <span>

#include "broker/offsets/young_queues.h"
#include "broker/pop/haul.h"
#include "broker/pop/lease_log.h"
#include "broker/pop/lobby.h"
#include "broker/pop/picker.h"
#include "broker/pop/redelivery.h"
#include "broker/pop/tenancy.h"
#include "runtime/log.h"

namespace ramjet::broker::pop {

/// Leases out the messages in one core's queues. Await stop() at the end.
class Lessor {
 public:
  /// A queue to gather from.
  struct Stop {
    store::QueueId queue;
    /// Its own topic's, which for a retry topic is not the one that was asked for.
    const std::string* topic = nullptr;
    bool is_retry = false;
  };

  Lessor(const Options& options, CatalogView& catalog, store::Store& store,
         ConsumerOffsets& offsets, const LeaseLog& log, Redelivery& redelivery, Lobby& lobby,
         CoreId core);
  Lessor(const Lessor&) = delete;

  /// Adds to the haul, and has arrivals announced in the queues that it leaves empty.
  Task<void> gather(const Ask* ask, std::span<const Stop> stops, Haul* haul);

  /// A lease that is not, or no longer, the message's is passed over.
  Task<Result<void>> acknowledge(const Key* key, const Lease* lease);
  /// Yields the lease that takes the place of that of its one message.
  Task<Result<Lease>> change(const Key* key, const Lease* lease, std::int64_t invisible_ms,
                             bool suspends);

  void inspect(Place& place);

  /// Before the first pop, with each note in turn. `offsets_ms` is when the offsets were saved.
  Task<void> restore(const Note* note, std::int64_t offsets_ms);
  /// Moves every lease into the log.
  Task<void> stop();

 private:
  struct Tenant;
  using Held = std::shared_ptr<Tenant>;

  // In lessor.cc.
  Held find(store::QueueId queue, const std::string& group);
  Held admit(Key key, store::QueueOffset start);
  void evict(const Tenant& tenant);
  bool is_current(const Held& tenant);
  bool is_at_limit(const Tenant& tenant) const;
  void store_floor(Tenant& tenant);
  void rewind(const Key& key);
  Task<void> write_note(Note note);
  Task<Result<void>> note_round(Tenant& tenant);

  // In lessor_popping.cc.
  Task<Result<void>> look_in(const Ask& ask, const Stop& stop, Haul& haul);
  Task<Result<void>> take_from(const Ask& ask, const Stop& stop, Haul& haul);
  Task<Held> tenant_for(const Ask& ask, const Stop& stop, Haul& haul);
  Picker::Criteria criteria_for(const Ask& ask, const Stop& stop, store::QueueOffset start,
                                const Haul& haul) const;
  void add_to(Haul& haul, const Ask& ask, const Stop& stop, Haul::Share share, Picking picking);

  // In lessor_settling.cc.
  Result<void> check_range(const Key& key, const Lease& lease, store::QueueOffset slack) const;
  bool may_be_logged(const Lease& lease) const;
  Task<Result<void>> acknowledge_in_order(Held tenant, const Lease& lease);
  Task<Result<Lease>> change_in_order(Held tenant, const Lease& lease, std::int64_t invisible_ms,
                                      bool suspends);
  void schedule(Tenant& tenant);
  Task<void> sweep(Held tenant);
  Task<Result<void>> settle_due(Held tenant, std::int64_t now_ms, std::int64_t log_after_ms);
  Task<Result<void>> move_to_log(Held tenant, std::vector<Lease> leases);

  const Options& options_;
  const CatalogView& catalog_;
  store::QueueShard& queues_;
  store::Store& store_;
  ConsumerOffsets& offsets_;
  const LeaseLog& log_;
  Redelivery& redelivery_;
  Lobby& lobby_;
  const YoungQueues young_queues_;
  Picker picker_;

  absl::flat_hash_map<store::QueueId, std::map<std::string, Held, std::less<>>> tenants_;
  /// A pop time that is not after this could be that of a lease from before a reset.
  std::int64_t rewound_ms_ = 0;
  /// Each sweep holds up to a step of records.
  Semaphore sweeps_{16};
  bool is_stopping_ = false;
  log::Throttle warnings_;
  Gate background_;
};

struct Lessor::Tenant {
  Tenant(Lessor& lessor, Key its_key, store::QueueOffset start);

  const Key key;
  Tenancy tenancy;
  /// The group's offset, as this last left it. Any other means that someone has moved the group.
  store::QueueOffset stored;
  /// Whom to tell when it has messages to give again.
  Audience audience;
  Instant popped_at = Instant::min();
  /// Pops wait for each other while they read.
  Semaphore popping{1};

  /// When the round was last noted in the log, if it has been.
  std::optional<std::int64_t> round_noted_ms;
  /// For the next sweep, and when that is by the wall clock.
  Timer timer;
  std::int64_t timer_ms = INT64_MAX;
  bool is_being_swept = false;
  bool is_evicted = false;
};

}  // namespace ramjet::broker::pop
