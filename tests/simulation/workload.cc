#include "tests/simulation/workload.h"

#include "protocol/properties.h"
#include "runtime/cross_core.h"

namespace ramjet::simulation {

using Outcome = store::AppendBatch::Outcome;

void add_record(World& world, store::AppendBatch& batch, const Queue& queue, bool settles) {
  Random& random = world.random();
  std::string text;
  if (queue.topic == store::timer_topic) {
    protocol::append_property(text, protocol::property::timer_due_ms,
                              std::to_string(random.between(10, 99)));
  } else if (!random.one_in(4)) {
    protocol::append_property(text, protocol::property::tags, random.one_of({"red", "blue"}));
  }
  // No checksum covers the properties, and these span a whole sector.
  if (!world.record_bytes && random.one_in(12)) {
    protocol::append_property(text, protocol::property::keys, std::string(1100, 'k'));
  }
  const std::string_view properties = text;

  protocol::NewRecord record{
      .topic = queue.topic,
      .queue_id = queue.index,
      .sys_flag = settles && random.one_in(2) ? protocol::sys_flag::transaction_commit : 0,
      .born_time_ms = random.between(std::int64_t{1}, INT64_MAX),
      .prepared_transaction_offset = settles ? random.between(1, 1'000'000) : 0,
      .properties = {&properties, 1}};
  const std::size_t body_bytes = world.record_bytes
                                     ? *world.record_bytes - protocol::record_size(record)
                                     : random.between(1, random.one_in(6) ? 1200 : 60);
  const std::string body(body_bytes, random.between('a', 'z'));
  record.body = body;
  batch.add(record, store::tag_code_of(queue.topic, properties));
}

Task<void> Workload::run() {
  Random& random = world_.random();
  Gate clients;
  for (int count = random.between(1, 3); count > 0; --count) {
    const CoreId core = random.between(0U, core_count() - 1);
    clients.spawn(call_on(core, *this, &Workload::act, random.between(0U, 12)));
  }
  co_await clients.drain();
  for (const auto& [entry, bytes] : sightings_) {
    world_.expect(world_.model.check_record(entry, bytes));
  }
}

Task<void> Workload::make_room() {
  world_.simulator.trace("the disk has room again");
  world_.disk.make_room();
  co_await sleep_for(30s);
  const Queue queue{std::string(store::catalog_topic)};
  store::AppendBatch batch;
  batch.begin_run(co_await id_of(queue));
  add_record(world_, batch, queue, false);
  if (co_await append(batch)) co_return world_.count("full disks that passed");
  world_.succeeded<void>(Failure(batch.failure()), "send, though there is room again");
}

Task<void> Workload::act(unsigned times) {
  Random& random = world_.random();
  for (; times > 0 && !world_.disk.has_crashed(); --times) {
    const int dice = random.between(0, 99);
    if (dice < 50) {
      co_await produce();
    } else if (dice < 58) {
      co_await expire();
    } else if (dice < 68) {
      co_await consume();
    } else if (dice < 73) {
      co_await drop_topic();
    } else if (dice < 79) {
      co_await sync();
    } else if (dice < 93) {
      co_await pause();
    } else if (dice < 95) {
      world_.disk.fill(random.one_of({0, 0, 600, 3000}));
    } else {
      world_.disk.crash();
    }
  }
}

Task<void> Workload::produce() {
  Random& random = world_.random();
  store::AppendBatch batch;
  batch.is_essential = random.one_in(8);
  for (int runs = random.between(1, 3); runs > 0; --runs) {
    const Queue& queue = random.element_of(world_.queues);
    batch.begin_run(co_await id_of(queue));
    const bool settles = random.one_in(5);
    for (int records = settles ? 1 : random.one_of({1, 1, 2, 4}); records > 0; --records) {
      add_record(world_, batch, queue, settles);
    }
  }
  co_await append(batch);
}

Task<void> Workload::drop_topic() {
  const Queue& victim = world_.random().element_of(world_.queues);
  if (victim.topic == store::level_topic || victim.topic == store::timer_topic) co_return;
  std::string text;
  protocol::append_property(text, store::dropped_topic_property, victim.topic);
  const std::string_view properties = text;

  store::AppendBatch batch;
  batch.is_essential = true;
  const store::QueueId journal = co_await id_of({std::string(store::catalog_topic)});
  batch.begin_run(journal, (co_await id_of(victim)).topic);
  batch.add({.topic = store::catalog_topic, .body = "drop", .properties = {&properties, 1}}, 0);
  if (co_await append(batch)) world_.count("topics dropped");
}

Task<void> Workload::consume() {
  const Queue& queue = world_.random().element_of(world_.queues);
  const store::QueueId id = co_await id_of(queue);
  const store::QueueRange range = co_await store_.range_of(id);
  if (range.min == range.max) co_return;
  const QueueOffset offset =
      world_.random().one_in(2) ? range.max - 1 : world_.random().between(range.min, range.max - 1);

  const auto entries = co_await store_.entries_of(id, offset, 1);
  const bool was_dropped = !entries && co_await id_of(queue) != id;
  if (was_dropped) co_return;
  if (!world_.could_read(entries, queue) || entries->empty()) co_return;
  const QueueEntry entry = entries->front();
  const auto bytes = co_await store_.reader(this_core()).read({&entry, 1});
  if (!bytes && entry.log_offset < store_.log_start()) co_return;
  if (!world_.succeeded(bytes, "read the log")) co_return;

  const auto record = protocol::parse_record(bytes->view());
  if (!record || record->topic != queue.topic || record->queue_id != queue.index ||
      record->queue_offset != offset) {
    world_.expect<void>(violation("offset {} of {} is another's record", offset, queue.name()));
  }
  world_.simulator.trace("a consumer sees offset {} of {}", offset, queue.name());
  sightings_.push_back({entry, std::string(bytes->view())});
  promise(end_of(entry));
}

Task<void> Workload::sync() {
  const LogOffset end = world_.model.promised_end();
  if (!world_.succeeded(co_await store_.sync(), "sync")) co_return;
  world_.simulator.trace("synced up to {}", end);
  world_.model.promise_durable(end);
}

/// 5 s is enough for the sync that async flush promises, and 30 s for a checkpoint.
Task<void> Workload::pause() {
  const LogOffset end = world_.model.promised_end();
  const Duration least = world_.random().one_of({0s, 0s, 5s, 29s, 30s});
  co_await sleep_for(least + world_.random().up_to(1s));
  if (least > 0s && !world_.disk.has_failed()) world_.model.promise_durable(end);
}

Task<void> Workload::expire() {
  if (!world_.expires || store_.confirmed_end() <= store_.log_start()) co_return;
  const LogOffset start = store_.layout().segment_start(
      world_.random().between(store_.log_start(), store_.confirmed_end() - 1));
  if (start == store_.log_start() || std::exchange(is_expiring_, true)) co_return;
  world_.simulator.trace("expiring below {}", start);
  world_.model.allow_expiry(start);
  if (world_.found_space(co_await store_.expire_below(start), "expire")) {
    world_.count("expiries");
    world_.model.promise_expiry(start);
  }
  is_expiring_ = false;
}

Task<bool> Workload::append(store::AppendBatch& batch) {
  co_await store_.append(batch);
  bool all_stored = true;
  for (const store::AppendBatch::Run& run : batch.runs()) {
    const auto record = protocol::parse_record(std::as_const(batch).bytes().substr(run.first_byte));
    const bool is_stored = run.outcome == Outcome::stored;
    world_.simulator.trace("{} {} for {}/{}: offset {}, at {}", is_stored ? "stored" : "refused",
                           run.records, record->topic, run.queue.index, run.queue_offset,
                           run.log_offset);
    if (run.outcome == Outcome::failed) world_.found_space<void>(Failure(batch.failure()), "send");
    all_stored &= is_stored;
  }
  if (const auto end = world_.model.enter(batch); world_.expect(end)) promise(*end);
  co_return all_stored;
}

Task<store::QueueId> Workload::id_of(const Queue& queue) {
  co_return store::QueueId{(co_await store_.open_topics({queue.topic})).front(), queue.index};
}

void Workload::promise(LogOffset end) {
  if (world_.options.flush == store::Flush::sync) world_.model.promise_durable(end);
  world_.model.promise_written(end);
}

}  // namespace ramjet::simulation
