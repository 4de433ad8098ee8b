// Who has leases in which queue, and how that relates to the stored offsets.

#include "broker/pop/lessor.h"

namespace ramjet::broker::pop {
namespace {

/// Just past the last message that it names, or its lease's start if it names none.
store::QueueOffset offset_after(const Note& note) {
  if (!note.round.turns.empty()) return note.round.turns.back().offset + 1;
  return note.lease.offsets.empty() ? note.lease.start : note.lease.offsets.back() + 1;
}

}  // namespace

Lessor::Tenant::Tenant(Lessor& lessor, Key its_key, store::QueueOffset start)
    : key(std::move(its_key)),
      tenancy(start),
      stored(start),
      audience{key.queue.topic, key.group, key.queue.index},
      timer([this, &lessor] {
        lessor.background_.spawn(lessor.sweep(lessor.tenants_.at(key.queue).at(key.group)));
      }) {}

Lessor::Lessor(const Options& options, CatalogView& catalog, store::Store& store,
               ConsumerOffsets& offsets, const LeaseLog& log, Redelivery& redelivery, Lobby& lobby,
               CoreId core)
    : options_(options),
      catalog_(catalog),
      queues_(store.queues(core)),
      store_(store),
      offsets_(offsets),
      log_(log),
      redelivery_(redelivery),
      lobby_(lobby),
      young_queues_(store),
      picker_(queues_, store.reader(core)) {
  offsets.on_reset(core, [this](const Key& key) { rewind(key); });
  catalog.on_topic_deleted([this](store::TopicId topic) {
    std::vector<Held> gone;
    for (const auto& [queue, groups] : tenants_) {
      if (queue.topic != topic) continue;
      for (const auto& [group, tenant] : groups) gone.push_back(tenant);
    }
    for (const Held& tenant : gone) evict(*tenant);
  });
}

void Lessor::inspect(Place& place) {
  if (tenants_.empty()) return;
  const Held tenant = find(place.queue, std::string(place.group));
  if (tenant == nullptr) return;
  place.leases = tenant->tenancy.summary(wall_time_ms());
  // A consumer that waits looks again whenever its poll ends.
  place.leases->is_popped = tenant->popped_at > now() - 1min;
}

/// A pop passes over a message only while its checkpoint is alive, so a stale note loses nothing.
Task<void> Lessor::restore(const Note* note, std::int64_t offsets_ms) {
  const Topic* topic = catalog_.find_topic(note->key.topic);
  if (topic == nullptr || catalog_.find_group(note->key.group) == nullptr) co_return;
  const Key key{note->key.group, note->key.topic, {topic->id, note->key.queue.index}};
  // The note may be about an earlier topic of that name, or about messages that a power cut took.
  const auto first_later = co_await queues_.first_offset_from(key.queue, note->log_offset);
  const store::QueueOffset end = offset_after(*note);
  if (!first_later || end > *first_later) co_return;

  std::optional<store::QueueOffset> stored = offsets_.find_here(key.queue, key.group);
  const bool shows_pops = note->kind != Note::Kind::rewound && note->kind != Note::Kind::released;
  if (!stored && note->time_ms >= offsets_ms && shows_pops) {
    // A group that begins at the start leaves no note of that.
    stored = note->kind == Note::Kind::began ? note->lease.start : queues_.range(key.queue).min;
    offsets_.store_here(key, *stored);
  }
  Held tenant = find(key.queue, key.group);
  if (note->kind == Note::Kind::began || note->kind == Note::Kind::rewound) {
    if (tenant != nullptr) evict(*tenant);
    co_return;
  }
  if (!stored) co_return;
  if (tenant == nullptr) tenant = admit(key, *stored);
  if (note->kind == Note::Kind::round) {
    tenant->tenancy = Tenancy(*stored);
    tenant->round_noted_ms = note->time_ms;
    // An offset below the round may be old, or may have been moved back. Either way it wins.
    if (*stored < note->lease.start || *stored >= end) co_return;
    Round round = note->round;
    for (Round::Turn& turn : round.turns) turn.is_acknowledged |= turn.offset < *stored;
    tenant->tenancy.resume(std::move(round));
  } else if (note->kind == Note::Kind::logged && note->lease.expiry_ms() > wall_time_ms()) {
    tenant->tenancy.recall(note->lease);
  } else {
    tenant->tenancy.forget(note->lease.offsets);
  }
}

Task<void> Lessor::stop() {
  is_stopping_ = true;
  std::vector<Held> all;
  for (const auto& [queue, groups] : tenants_) {
    for (const auto& [group, tenant] : groups) all.push_back(tenant);
  }
  for (const Held& tenant : all) tenant->timer.disarm();
  co_await background_.drain();

  // What fails stays below the stored offset, and comes again at once.
  Result<void> moved;
  for (const Held& tenant : all) {
    while (moved && is_current(tenant) && tenant->tenancy.next_due_ms(0) < INT64_MAX) {
      // By a time so far ahead, all have expired.
      std::vector<Lease> leases = tenant->tenancy.take_due(INT64_MAX / 2, 0).expired;
      moved = co_await move_to_log(tenant, std::move(leases));
    }
    if (moved && is_current(tenant) && !tenant->tenancy.round().turns.empty()) {
      moved = co_await note_round(*tenant);
    }
  }
  tenants_.clear();
}

Lessor::Held Lessor::find(store::QueueId queue, const std::string& group) {
  const auto groups = tenants_.find(queue);
  if (groups == tenants_.end()) return nullptr;
  const auto found = groups->second.find(group);
  if (found == groups->second.end()) return nullptr;
  Held tenant = found->second;
  return is_current(tenant) ? tenant : nullptr;
}

Lessor::Held Lessor::admit(Key key, store::QueueOffset start) {
  const Held tenant = std::make_shared<Tenant>(*this, std::move(key), start);
  tenants_[tenant->key.queue][tenant->key.group] = tenant;
  schedule(*tenant);
  return tenant;
}

void Lessor::evict(const Tenant& tenant) {
  const auto groups = tenants_.find(tenant.key.queue);
  const Held held = std::move(groups->second.extract(tenant.key.group).mapped());
  held->is_evicted = true;
  held->timer.disarm();
  if (groups->second.empty()) tenants_.erase(groups);
}

/// Ask it after each await. Its leases are void once the group's offset is not as it left it.
bool Lessor::is_current(const Held& tenant) {
  if (tenant->is_evicted) return false;
  if (offsets_.find_here(tenant->key.queue, tenant->key.group) == tenant->stored) return true;
  evict(*tenant);
  return false;
}

bool Lessor::is_at_limit(const Tenant& tenant) const {
  return std::cmp_greater_equal(tenant.tenancy.size(), options_.max_leases);
}

void Lessor::store_floor(Tenant& tenant) {
  const store::QueueOffset floor = tenant.tenancy.floor();
  if (std::exchange(tenant.stored, floor) != floor) offsets_.store_here(tenant.key, floor);
}

void Lessor::rewind(const Key& key) {
  rewound_ms_ = wall_time_ms();
  if (const Held tenant = find(key.queue, key.group)) evict(*tenant);
  lobby_.announce({key.queue.topic, key.group, key.queue.index});
  background_.spawn(write_note({.kind = Note::Kind::rewound, .key = key}));
}

/// Consumers are served on a full disk, so a failure is only logged.
Task<void> Lessor::write_note(Note note) {
  if (note.kind == Note::Kind::rewound && !co_await log_.has_notes()) co_return;
  LeaseLog::Batch batch(log_);
  batch.add(note);
  if (const auto written = co_await batch.write(); !written) {
    warnings_.warn("cannot note where group {} is: {}", note.key.group, written.error().message);
  }
}

Task<Result<void>> Lessor::note_round(Tenant& tenant) {
  const Round& round = tenant.tenancy.round();
  tenant.round_noted_ms = round.turns.empty() ? std::nullopt : std::optional(wall_time_ms());
  LeaseLog::Batch batch(log_);
  batch.add({Note::Kind::round, tenant.key, {.start = tenant.tenancy.floor()}, round});
  co_return co_await batch.write();
}

}  // namespace ramjet::broker::pop
