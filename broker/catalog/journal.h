#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "broker/catalog/tables.h"
#include "protocol/record.h"
#include "store/store.h"

namespace ramjet::broker {

/// The catalog's changes, as records in the log. So a topic is as durable as its messages, and a
/// deletion keeps its place among them.
class Journal {
 public:
  Journal(store::Store& store, protocol::Host store_host)
      : store_(store), store_host_(store_host) {}

  /// Await it first.
  Task<void> open();

  /// The offsets of the changes that have not expired.
  Task<store::QueueRange> range();

  /// From now on, `listener` runs on this core when changes have arrived.
  Task<void> watch(std::function<void()> listener);

  /// The offset of the first change at or after a place in the log, or else the next one's.
  Task<Result<store::QueueOffset>> first_offset_from(store::LogOffset place);

  /// Yields the first one's offset. A topic's deletion comes alone, takes its id, and drops its
  /// queues.
  Task<Result<store::QueueOffset>> append(std::span<const AnyChange> changes,
                                          std::optional<store::TopicId> drops = std::nullopt);

  /// Yields at least one of the changes from `start` up to `end`. One that a repair has cut out is
  /// empty.
  Task<Result<std::vector<std::optional<AnyChange>>>> read(store::QueueOffset start,
                                                           store::QueueOffset end);

 private:
  store::Store& store_;
  const protocol::Host store_host_;
  store::QueueId queue_;
};

}  // namespace ramjet::broker
