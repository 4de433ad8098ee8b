#pragma once

#include <string>
#include <vector>

#include "broker/catalog/view.h"
#include "store/store.h"

namespace ramjet::broker {

/// Tells which groups an expiry has cost messages that they had not consumed.
class Losses {
 public:
  explicit Losses(store::Store& store) : store_(store) {}

  /// Await it just before the expiry.
  Task<void> note_positions(const CatalogView& catalog,
                            std::vector<protocol::ConsumerOffsets> offsets);

  /// Logs the largest losses since then, and the sum of the rest.
  Task<void> report();

 private:
  struct Position {
    /// In `offsets_`.
    std::size_t owner = 0;
    store::QueueId queue;
    /// The first message that is both there and unread.
    store::QueueOffset next = 0;
  };

  /// Moves each position up to its queue's minimum, and yields how far in all for each owner.
  Task<std::vector<std::int64_t>> skip_expired();
  std::vector<std::int64_t> skip_expired_here(std::vector<std::int64_t> skipped);

  store::Store& store_;
  std::vector<protocol::ConsumerOffsets> offsets_;
  std::vector<Position> positions_;
};

}  // namespace ramjet::broker
