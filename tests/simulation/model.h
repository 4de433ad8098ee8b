#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/result.h"
#include "store/append_batch.h"

namespace ramjet::simulation {

using store::LogOffset;
using store::QueueEntry;
using store::QueueOffset;

struct Queue {
  std::string topic;
  std::int32_t index = 0;

  auto operator<=>(const Queue&) const = default;
  std::string name() const { return fmt::format("{}/{}", topic, index); }
};

/// Every queue has this delay.
inline constexpr std::int64_t level_delay_ms = 5'000;

/// A broken promise.
template <typename... Args>
Failure violation(fmt::format_string<Args...> format, Args&&... args) {
  return fail(std::errc::state_not_recoverable, format, std::forward<Args>(args)...);
}

/// What a store should hold: every record that got a place in the log, acknowledged or not, and how
/// much of that has been promised. After a crash the log may be any prefix that keeps the promises.
class Model {
 public:
  /// Each queue's entries from offset 0, expired ones too.
  using Queues = std::map<Queue, std::vector<QueueEntry>>;

  /// Takes a batch that has its outcomes. Yields the end of the last run that is acknowledged.
  Result<LogOffset> enter(const store::AppendBatch& batch);

  /// The log up to there must survive the process, or a power cut too.
  void promise_written(LogOffset end) { written_end_ = std::max(written_end_, end); }
  void promise_durable(LogOffset end) { durable_end_ = std::max(durable_end_, end); }
  LogOffset promised_end() const { return std::max(written_end_, durable_end_); }

  /// What lies before `start` may be gone from the first call on, and must be after the second.
  void allow_expiry(LogOffset start) { latest_start_ = std::max(latest_start_, start); }
  void promise_expiry(LogOffset start) { earliest_start_ = std::max(earliest_start_, start); }
  LogOffset latest_start() const { return latest_start_; }

  /// After a power cut or a failed sync.
  void forgive_unsynced() { written_end_ = 0; }

  /// A store has opened with that stretch of the log. What it has cut must never return, and what
  /// it has kept is promised from now on.
  Result<void> recover_to(LogOffset start, LogOffset end, std::int64_t segment_size);

  /// The bytes of each record that recovery has cut, by where it lay.
  const std::multimap<LogOffset, std::string>& cut_records() const { return cut_records_; }

  /// Fails if a queue has a gap, or two messages at one offset. No append may be under way.
  Result<Queues> queues() const;

  /// Whether those are the bytes of the record at that entry.
  Result<void> check_record(const QueueEntry& entry, std::string_view bytes) const;

 private:
  struct Record {
    Queue queue;
    QueueOffset queue_offset = 0;
    QueueEntry entry;
    std::string bytes;
    LogOffset settles = 0;
    store::Decision decision{};
    std::string dropped_topic;
  };

  std::map<LogOffset, Record> log_;
  std::multimap<LogOffset, std::string> cut_records_;
  LogOffset earliest_start_ = 0;
  LogOffset latest_start_ = 0;
  LogOffset written_end_ = 0;
  LogOffset durable_end_ = 0;
};

inline LogOffset end_of(const QueueEntry& entry) { return entry.log_offset + entry.size; }

/// The offset of the first entry at or after a place in the log.
inline QueueOffset first_from(std::span<const QueueEntry> entries, LogOffset place) {
  return std::ranges::lower_bound(entries, place, {}, &QueueEntry::log_offset) - entries.begin();
}

}  // namespace ramjet::simulation
