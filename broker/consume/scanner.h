#pragma once

#include <optional>
#include <vector>

#include "broker/catalog/view.h"
#include "broker/consume/waiters.h"
#include "broker/offsets/consumer_offsets.h"
#include "broker/role/standing.h"
#include "protocol/tags.h"
#include "store/queue_shard.h"

namespace ramjet::broker {

/// A pull, as the queue's core needs it.
struct Scan {
  /// How many entries a filtered pull looks at before it reports its progress.
  static constexpr std::size_t filtered_reach = 800;

  store::QueueId queue;
  /// A view of the request, which outlives the scan and does not change.
  std::string_view group;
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
    offset_reset,
    /// It is out of range here, but another broker of the group may have it.
    offset_in_doubt,
  };

  Status status{};
  store::QueueRange range;
  store::QueueOffset next_offset = 0;
  std::vector<store::QueueEntry> entries{};
  /// Of each entry. No checksum covers the offset that a record has for itself.
  std::vector<store::QueueOffset> offsets{};
  /// It waited, and was not dismissed.
  bool has_waited = false;
};

/// Chooses the entries that answer a pull, on the core that owns its queue.
class Scanner {
 public:
  Scanner(const Standing& standing, store::QueueShard& queues, CatalogView& catalog,
          ConsumerOffsets& offsets, CoreId core);

  Task<Result<Findings>> scan(Scan scan);

  /// Moves a group. Every pull that it has parked is told, since one may be a former owner's.
  void reset(const ConsumerOffsets::Key& key, store::QueueOffset target,
             const ResetMarks::Connections& broadcasters);

  void dismiss(protocol::ConnectionId closed) { waiters_.dismiss_connection(closed); }

  std::size_t parked_pulls() const { return waiters_.size(); }

 private:
  Task<Findings> stay_in_doubt(const Scan& scan);
  std::optional<Findings> take_mark(const Scan& scan);
  Task<Result<Findings>> look(const Scan& scan);
  Task<Result<Findings>> wait_and_look(Scan& scan, Findings nothing);

  const Standing& standing_;
  store::QueueShard& queues_;
  ConsumerOffsets& offsets_;
  ResetMarks& marks_;
  Footprints& footprints_;
  Waiters waiters_;
};

}  // namespace ramjet::broker
