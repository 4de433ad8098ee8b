#include "broker/pop/leasing.h"

#include <algorithm>

#include "broker/role/refusal.h"
#include "protocol/names.h"
#include "protocol/text.h"

namespace ramjet::broker::pop {
namespace {

using protocol::ResponseCode;

constexpr std::size_t max_attempt_id_bytes = 256;

/// RocketMQ's. Retries that always came last could starve behind a backlog.
constexpr unsigned percent_with_retries_first = 20;

/// How many of a group's pops go by priority.
unsigned percent_by_priority(const protocol::TopicConfig& topic,
                             const protocol::GroupConfig& group) {
  const auto type = topic.attributes.find("message.type");
  if (type == topic.attributes.end() || type->second != "PRIORITY") return 0;
  const auto factor = group.attributes.find("priority.factor");
  return factor == group.attributes.end()
             ? 100
             : protocol::parse_integer<unsigned>(factor->second).value_or(100);
}

}  // namespace

Leasing::Leasing(const Options& options, const Standing& standing, protocol::Host store_host,
                 Catalog& catalog, store::Store& store, ConsumerOffsets& offsets,
                 PerCore<Meter>& meters, Reviver::Horizon horizon)
    : options_(options),
      standing_(standing),
      catalog_(catalog),
      store_(store),
      offsets_(offsets),
      log_(options, catalog, store, store_host),
      lobbies_(
          [&](CoreId core) { return Lobby(lobbies_, store.queues(core), catalog.view(core)); }),
      redelivery_(catalog, store, store_host, offsets, lobbies_, meters),
      lessors_([&](CoreId core) {
        return Lessor(options, catalog.view(core), store, offsets, log_, redelivery_,
                      lobbies_.of(core), core);
      }),
      dice_([](CoreId core) { return std::minstd_rand(core + 1); }),
      reviver_(catalog, store, offsets, redelivery_, std::move(horizon)) {}

Task<void> Leasing::start() {
  co_await log_.open();
  if (store_.is_leading()) co_await lead();
}

/// A lease holds the stored offset back for lease_log_after at most, so older notes are in it.
Task<void> Leasing::lead() {
  const std::int64_t offsets_ms = offsets_.inherited_ms();
  auto notes = co_await log_.notes_since(offsets_ms - (options_.lease_log_after + 10s) / 1ms);
  if (!notes) log::warn("leased messages may come again early: {}", notes.error().message);
  for (const Note& note : std::move(notes).value_or(std::vector<Note>())) {
    const Topic* topic = catalog_.view().find_topic(note.key.topic);
    if (topic == nullptr) continue;
    co_await lessors_.call(store::owner_of({topic->id, note.key.queue.index}), &Lessor::restore,
                           &note, offsets_ms);
  }
  co_await reviver_.start();
}

Task<void> Leasing::stop() {
  co_await reviver_.stop();
  co_await lessors_.call_all(&Lessor::stop);
}

Task<Result<Haul>> Leasing::pop(const Ask& ask, const std::function<bool()>& is_connected) {
  if (catalog_.view().find_group(ask.group) == nullptr && standing_.is_master()) {
    if (const auto made = co_await catalog_.ensure_group(ask.group); !made) co_return pass_on(made);
  }
  auto haul = co_await gather(ask);
  if (!haul || haul->satisfies(ask) || now() >= ask.deadline || !is_connected()) co_return haul;
  co_return co_await call_on(Lobby::home_of(haul->topic), *this, &Leasing::wait_for, &ask,
                             haul->topic);
}

void Leasing::dismiss(Patron gone) {
  for (CoreId core = 0; core < core_count(); ++core) {
    post_to(core, [this, gone] { lobbies_.local().dismiss(gone); });
  }
}

Task<Result<std::size_t>> Leasing::count_waiters(Ask ask) {
  const auto topic = check(ask);
  if (!topic) co_return pass_on(topic);
  const Audience audience{(*topic)->id, ask.group, ask.queue_index};
  co_return co_await lobbies_.call(Lobby::home_of(audience.topic), &Lobby::count, audience,
                                   Errand::take);
}

Result<void> Leasing::locate(Key& key) {
  if (!standing_.is_master()) return replica_takes_no("acknowledgements");
  const Topic* topic = catalog_.view().find_topic(key.topic);
  if (topic == nullptr) return no_such_topic(key.topic);
  if (key.queue.index < 0 || key.queue.index >= topic->config->read_queues) {
    return fail(ResponseCode::message_illegal,
                "queueId {} is out of range: topic {} has {} read queues", key.queue.index,
                key.topic, topic->config->read_queues);
  }
  key.queue.topic = topic->id;
  return protocol::check_group_name(key.group);
}

Task<Result<Lease>> Leasing::change(const Key& key, const Lease& lease, std::int64_t invisible_ms,
                                    bool suspends) {
  if (const auto fit = check_may_lease_for(invisible_ms); !fit) co_return pass_on(fit);
  co_return co_await lessors_.call(owner_of(key.queue), &Lessor::change, &key, &lease, invisible_ms,
                                   suspends);
}

Result<void> Leasing::check_may_lease_for(std::int64_t invisible_ms) const {
  const std::int64_t longest_ms = options_.max_timer_delay / 1ms;
  if (invisible_ms >= 0 && invisible_ms <= longest_ms) return log_.check_usable();
  return fail(ResponseCode::invalid_parameter,
              "invisibleTime must be from 0 to {} ms (broker.max_timer_delay), not {}", longest_ms,
              invisible_ms);
}

/// In RocketMQ's order.
Result<const Topic*> Leasing::check(const Ask& ask) {
  const CatalogView& catalog = catalog_.view();
  if (!standing_.is_master()) return replica_takes_no("pops");
  if (!options_.readable)
    return fail(ResponseCode::no_permission, "broker {} is not readable", options_.name);
  if (ask.max_messages < 1 || ask.max_messages > Ask::most_messages) {
    return fail(ResponseCode::invalid_parameter, "maxMsgNums must be from 1 to {}, not {}",
                Ask::most_messages, ask.max_messages);
  }
  if (ask.attempt_id.size() > max_attempt_id_bytes) {
    return fail(ResponseCode::invalid_parameter, "attemptId may take {} bytes at most",
                max_attempt_id_bytes);
  }
  if (const auto fit = check_may_lease_for(ask.invisible_ms); !fit) return pass_on(fit);

  const Topic* topic = catalog.find_topic(ask.topic);
  if (topic == nullptr) return no_such_topic(ask.topic);
  if ((topic->config->permission & protocol::permission::read) == 0 || topic->is_internal) {
    return fail(ResponseCode::no_permission, "topic {} is not readable", ask.topic);
  }
  if (ask.queue_index >= topic->config->read_queues) {
    return fail(ResponseCode::invalid_parameter,
                "queueId {} is out of range: topic {} has {} read queues", ask.queue_index,
                ask.topic, topic->config->read_queues);
  }
  const protocol::GroupConfig* group = catalog.find_group(ask.group);
  if (group == nullptr) return no_such_group(ask.group);
  if (!group->consume_enable || !catalog.may_read(ask.group, ask.topic)) {
    return fail(ResponseCode::no_permission, "group {} may not consume topic {}", ask.group,
                ask.topic);
  }
  return topic;
}

/// Begins at a random queue, so that none starves, and takes each core's queues in one call.
std::vector<Lessor::Stop> Leasing::plan(const Ask& ask, const Topic& topic,
                                        const std::string& retry_topic) {
  const CatalogView& catalog = catalog_.view();
  std::minstd_rand& dice = dice_.local();
  const std::int32_t count = topic.config->read_queues;
  const bool by_priority =
      !ask.is_ordered &&
      dice() % 100 < percent_by_priority(*topic.config, *catalog.find_group(ask.group));

  std::vector<Lessor::Stop> stops;
  stops.reserve(count + 1);
  const auto add = [&](std::int32_t index) { stops.push_back({{topic.id, index}, &ask.topic}); };
  if (ask.queue_index >= 0) {
    add(ask.queue_index);
  } else if (by_priority) {
    for (std::int32_t index = count - 1; index >= 0; --index) add(index);
  } else if (count > 0) {
    const auto cores = static_cast<std::int32_t>(core_count());
    const auto first = static_cast<std::int32_t>(dice() % count);
    for (std::int32_t core = 0; core < cores; ++core) {
      const std::int32_t lowest = (first + core) % cores;
      const std::int32_t own = (count - lowest + cores - 1) / cores;
      for (std::int32_t i = 0; i < own; ++i) add(lowest + (first / cores + i) % own * cores);
    }
  }

  const Topic* retries =
      ask.is_ordered || retry_topic == ask.topic ? nullptr : catalog.find_topic(retry_topic);
  if (retries == nullptr) return stops;
  const bool come_first = !by_priority && dice() % 100 < percent_with_retries_first;
  for (std::int32_t index = 0; index < retries->config->read_queues; ++index) {
    stops.insert(come_first ? stops.begin() : stops.end(),
                 {{retries->id, index}, &retry_topic, true});
  }
  return stops;
}

/// A filter may need several rounds to get past what it does not want.
Task<Result<Haul>> Leasing::gather(const Ask& ask) {
  for (const Instant deadline = std::max(ask.deadline, now() + 100ms);; co_await next_turn()) {
    auto haul = co_await gather_once(ask);
    if (!haul || !haul->entries.empty()) co_return haul;
    if (haul->failure) co_return Failure(*haul->failure);
    if (haul->is_thorough || now() >= deadline) co_return haul;
  }
}

Task<Result<Haul>> Leasing::gather_once(const Ask& ask) {
  const auto topic = check(ask);
  if (!topic) co_return pass_on(topic);
  const std::string retry_topic = protocol::pop_retry_topic(ask.group, ask.topic);
  const std::vector<Lessor::Stop> stops = plan(ask, **topic, retry_topic);

  Haul haul{.topic = (*topic)->id, .pop_ms = wall_time_ms()};
  std::span<const Lessor::Stop> rest = stops;
  while (!rest.empty() && (!haul.is_full || haul.is_first)) {
    const CoreId owner = owner_of(rest.front().queue);
    const auto end =
        std::ranges::find_if(rest, [&](const auto& stop) { return owner_of(stop.queue) != owner; });
    const auto own = rest.first(end - rest.begin());
    co_await lessors_.call(owner, &Lessor::gather, &ask, own, &haul);
    rest = rest.subspan(own.size());
  }
  haul.is_thorough &= rest.empty();
  co_return haul;
}

Task<Result<Haul>> Leasing::wait_for(const Ask* ask, store::TopicId topic) {
  const Audience audience{topic, ask->group, ask->queue_index};
  Lobby& lobby = lobbies_.local();
  if (!lobby.has_room(audience, ask->errand)) {
    co_return fail(
        ResponseCode::polling_full,
        "too many requests are waiting: the limits are {} for a group's queue, and {} in all",
        Lobby::max_in_room, Lobby::max_in_all);
  }
  Lobby::Waiter waiter(lobby, audience, ask->errand, ask->patron);
  for (bool has_waited = false;; has_waited = true) {
    auto haul = co_await gather(*ask);
    if (!haul) co_return haul;
    if (haul->is_thorough) waiter.note_drained();
    haul->has_waited = has_waited || haul->entries.empty();
    const bool is_done = haul->satisfies(*ask) || haul->topic != topic;
    if (is_done || !co_await waiter.wait_until(ask->deadline)) co_return haul;
  }
}

}  // namespace ramjet::broker::pop
