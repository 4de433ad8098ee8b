#pragma once

#include <optional>
#include <vector>

#include "broker/catalog/view.h"
#include "broker/consume/waiters.h"
#include "protocol/tags.h"
#include "store/queue_shard.h"

namespace ramjet::broker {

/// A pull, as the queue's core needs it.
struct Scan {
  store::QueueId queue;
  store::QueueOffset offset = 0;
  std::size_t max_messages = 1;
  std::size_t max_bytes = 0;
  protocol::TagFilter filter;
  protocol::ConnectionId connection;
  /// At the queue's end, it waits until then for a match.
  std::optional<Instant> deadline;
};

struct Findings {
  enum class Status : std::uint8_t {
    found,
    no_match,
    queue_is_empty,
    offset_too_small,
    offset_at_end,
    offset_too_large,
  };

  Status status{};
  store::QueueRange range;
  store::QueueOffset next_offset = 0;
  std::vector<store::QueueEntry> entries{};
  /// It waited, and was not dismissed.
  bool has_waited = false;
};

/// Chooses the entries that answer a pull, on the core that owns its queue.
class Scanner {
 public:
  Scanner(store::QueueShard& queues, CatalogView& catalog);

  Task<Result<Findings>> scan(Scan scan);

  void dismiss(protocol::ConnectionId closed) { waiters_.dismiss_connection(closed); }

 private:
  Task<Result<Findings>> look(const Scan& scan);
  Task<Result<Findings>> wait_and_look(Scan& scan, Findings nothing);

  store::QueueShard& queues_;
  Waiters waiters_;
};

}  // namespace ramjet::broker
