#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/result.h"
#include "store/queue_files.h"

// The formats of the checkpoint and the marks.

namespace ramjet::store {

/// A moment up to which the log and every queue's files are synced. Recovery starts from it, and
/// so opens no queue's file.
struct Checkpoint {
  struct Topic {
    std::string name;
    /// By queue index.
    std::vector<QueueState> queues;
  };

  std::int64_t segment_size = 0;
  QueueOffset entries_per_queue_file = 0;
  /// No queue's minimum lies below it.
  LogOffset log_start = 0;
  LogOffset log_end = 0;
  std::int64_t last_store_time_ms = 0;
  std::vector<Topic> topics;
};

std::string encode_checkpoint(const Checkpoint& checkpoint);

/// Fails with not_supported for a later release's format. After any other failure, a rebuild can
/// make up for it.
Result<Checkpoint> decode_checkpoint(std::string_view bytes);

/// A mark says how far the log was synced, or confirmed, at some moment. It is overwritten in place
/// and seldom synced: an old one is still true, and a torn one decodes to nothing.
std::string encode_mark(LogOffset end);
std::optional<LogOffset> decode_mark(std::string_view bytes);

}  // namespace ramjet::store
