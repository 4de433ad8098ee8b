#pragma once

#include <cstdint>
#include <utility>

#include "runtime/core.h"

namespace ramjet::store {

/// Counts bytes from the start of the CommitLog.
using LogOffset = std::int64_t;

/// Counts messages from the start of a queue.
using QueueOffset = std::int64_t;

/// Stands for a topic until it is dropped or the process ends. It is never stored or reused, so
/// work that was under way for a deleted topic cannot reach a new one of the same name.
enum class TopicId : std::uint32_t {};

inline constexpr std::int32_t max_queues_per_topic = 65'536;

struct QueueId {
  TopicId topic{};
  std::int32_t index = 0;

  std::uint64_t number() const {
    return std::uint64_t{static_cast<std::uint32_t>(topic)} << 32U |
           static_cast<std::uint32_t>(index);
  }

  bool operator==(const QueueId&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, QueueId id) {  // NOLINT(readability-identifier-naming)
    return Hash::combine(std::move(hash), id.number());
  }
};

/// The core that holds all state about a queue.
inline CoreId owner_of(QueueId queue) {
  return (static_cast<CoreId>(queue.topic) + static_cast<CoreId>(queue.index)) % core_count();
}

/// The last core, since the first has the catalog to look after.
inline CoreId writer_core() { return core_count() - 1; }

/// Where one of a queue's messages lies in the log.
struct QueueEntry {
  LogOffset log_offset = 0;
  std::int32_t size = 0;
  std::int64_t tag_code = 0;

  /// Stands in for a message that a repair has cut out, so that the others keep their offsets.
  /// Readers pass over it.
  static constexpr std::int64_t void_tag_code = INT64_MIN;
  bool is_void() const { return tag_code == void_tag_code; }

  bool operator==(const QueueEntry&) const = default;
};

/// A queue's readable messages: from `min` up to, and not including, `max`.
struct QueueRange {
  QueueOffset min = 0;
  QueueOffset max = 0;
};

}  // namespace ramjet::store
