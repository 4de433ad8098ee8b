#include "tests/simulation/audit.h"

namespace ramjet::simulation {
namespace {

Task<void> audit_queue(World& world, store::Store& store, const Queue& queue,
                       std::span<const QueueEntry> expected) {
  const store::QueueId id{(co_await store.open_topics({queue.topic})).front(), queue.index};
  const store::QueueRange range = co_await store.range_of(id);
  if (range.min != 0 || range.max != std::ssize(expected)) {
    world.expect<void>(violation("{} holds {} to {}, and not 0 to {}", queue.name(), range.min,
                                 range.max, expected.size()));
    co_return;
  }

  for (QueueOffset offset = range.min; offset < range.max;) {
    const auto entries = co_await store.entries_of(id, offset, expected.size());
    if (!world.succeeded(entries, "read " + queue.name())) co_return;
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
  for (const auto& [queue, entries] : *queues) co_await audit_queue(world, store, queue, entries);
  if (!world.disk.has_failed()) world.count("audits");
}

}  // namespace ramjet::simulation
