#include "tests/simulation/audit.h"

#include "runtime/state_file.h"

namespace ramjet::simulation {
namespace {

Task<void> check_entries(World& world, store::Store& store, const Queue& queue, store::QueueId id,
                         QueueOffset offset, std::span<const QueueEntry> expected) {
  while (!expected.empty()) {
    const auto entries = co_await store.entries_of(id, offset, expected.size());
    if (!world.could_read(entries, queue)) co_return;
    if (entries->empty() || !std::ranges::equal(*entries, expected.first(entries->size()))) {
      world.expect<void>(violation("{} has wrong entries from {} on", queue.name(), offset));
      co_return;
    }
    const auto bytes = co_await store.reader(this_core()).read(*entries);
    if (!world.succeeded(bytes, "read the log")) co_return;
    std::string_view rest = bytes->view();
    for (const QueueEntry& entry : *entries) {
      if (!world.expect(world.model.check_record(entry, rest.substr(0, entry.size)))) co_return;
      rest.remove_prefix(entry.size);
    }
    offset += std::ssize(*entries);
    expected = expected.subspan(entries->size());
  }
}

/// Yields how many entries the store has forgotten ever having had, which only a rebuild may make
/// it do, and only with expired decisions.
Task<QueueOffset> audit_queue(World& world, store::Store& store, const Queue& queue,
                              std::span<const QueueEntry> expected) {
  const store::QueueId id{(co_await store.open_topics({queue.topic})).front(), queue.index};
  const auto [min, max] = co_await store.range_of(id);
  const QueueOffset forgotten =
      queue.topic == store::decision_topic ? std::ssize(expected) - max : 0;
  const QueueOffset lowest = first_from(expected, store.log_start());
  const QueueOffset highest = first_from(expected, world.model.latest_start());
  if (forgotten < 0 || max + forgotten != std::ssize(expected) || min + forgotten < lowest ||
      min + forgotten > highest) {
    world.expect<void>(violation("{} holds {} to {}, and not {} to {}", queue.name(), min, max,
                                 lowest, expected.size()));
  } else {
    co_await check_entries(world, store, queue, id, min, expected.subspan(min + forgotten));
  }
  co_return forgotten;
}

/// The scheduler saves its place among the decisions, so its file must go if they are renumbered.
Task<void> check_numbering(World& world, std::string numbering) {
  const std::string path = world.layout().schedule_file();
  const auto saved = co_await read_state_file(world.disk, path);
  if (!world.succeeded(saved, "read the schedule")) co_return;
  if (!saved->has_value()) {
    world.found_space(co_await replace_state_file(world.disk, path, numbering), "save a schedule");
  } else if (**saved != numbering) {
    world.expect<void>(violation("the decisions were renumbered, and {} was kept", path));
  }
}

}  // namespace

Task<void> audit(World& world, store::Store& store) {
  auto queues = world.model.queues();
  if (!world.expect(queues)) co_return;
  // Those that the model lacks must be empty.
  for (const Queue& queue : world.queues) queues->try_emplace(queue);
  queues->try_emplace({std::string(store::catalog_topic)});
  for (const std::int32_t index : {0, 1}) {
    queues->try_emplace({std::string(store::decision_topic), index});
  }

  std::string numbering;
  for (const auto& [queue, entries] : *queues) {
    const QueueOffset forgotten = co_await audit_queue(world, store, queue, entries);
    if (queue.topic == store::decision_topic) numbering += fmt::format("{} ", forgotten);
  }
  if (world.expires) co_await check_numbering(world, std::move(numbering));
  if (!world.disk.has_failed()) world.count("audits");
}

}  // namespace ramjet::simulation
