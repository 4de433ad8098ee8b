#pragma once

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

  /// Await it first. Yields the offset that the next change will get.
  Task<store::QueueOffset> open();

  /// Yields the change's offset. A topic's deletion takes its id, and drops its queues.
  Task<Result<store::QueueOffset>> append(const AnyChange& change,
                                          std::optional<store::TopicId> drops = std::nullopt);

  /// Yields at least one change, from `start`, which must be below the end.
  Task<Result<std::vector<AnyChange>>> read(store::QueueOffset start);

 private:
  store::Store& store_;
  const protocol::Host store_host_;
  store::QueueId queue_;
};

}  // namespace ramjet::broker
