#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/disk.h"
#include "store/checkpoint.h"
#include "store/layout.h"
#include "store/options.h"

namespace ramjet::store {

/// Yields the names in a topics.json. The store itself reads no JSON.
using TopicsParser = Result<std::vector<std::string>> (*)(std::string_view);

/// What the last process to use a store left behind.
struct LastRun {
  struct RocketMq {
    /// Records that were stored before this were synced.
    std::int64_t synced_time_ms = 0;
    /// Sorted; nothing if they are not known.
    std::optional<std::vector<std::string>> topics;

    /// Whether the topic would be listed if it existed, and is not. If it has no queue folder
    /// either, RocketMQ has deleted it.
    bool omits(std::string_view topic) const;
  };

  /// Set if it was RocketMQ.
  std::optional<RocketMq> rocketmq;
  /// Nothing if there is none that can be used.
  std::optional<Checkpoint> checkpoint;
  bool asked_for_rebuild = false;
  bool stopped_cleanly = false;

  /// Where each segment starts, in order.
  std::vector<LogOffset> segments;
  /// The log was synced at least this far.
  LogOffset synced_end = 0;
  /// Set if it was a follower: the log was confirmed at least this far.
  std::optional<LogOffset> confirmed_end;

  /// The queues may take in no record from here on until it is confirmed again.
  LogOffset limit_for(const Options& options) const {
    if (!options.follows || !options.waits_for_replicas || !confirmed_end) return INT64_MAX;
    return std::max({*confirmed_end, log_start(), checkpoint ? checkpoint->log_end : 0});
  }

  bool needs_rebuild() const { return asked_for_rebuild || !checkpoint; }

  /// Segments below the checkpoint's start have expired, even if a crash has left some.
  LogOffset log_start() const {
    return std::max(checkpoint ? checkpoint->log_start : 0,
                    segments.empty() ? 0 : segments.front());
  }
};

/// A store directory that this process has locked, and whose it is.
class Directory {
 public:
  Directory(Disk& disk, const Layout& layout) : disk_(disk), layout_(layout) {}

  /// Takes the lock before all else. Refuses a store whose files have other sizes than the
  /// layout's.
  Task<Result<LastRun>> claim(TopicsParser parse_topics);

  /// Ends a rebuild, after which the store is Ramjet's and running.
  Task<Result<void>> adopt(const LastRun& last_run, const Checkpoint& rebuilt);

  /// Await the first before changing the log, and the second when all is synced at the end.
  Task<Result<void>> mark_running();
  Task<Result<void>> mark_stopped_cleanly();

  /// The last step of a hand-back.
  Task<Result<void>> mark_rocketmqs(LogOffset log_end, std::int64_t last_store_time_ms);

  Task<void> unlock();

 private:
  Task<Result<void>> lock();
  Task<Result<void>> sync_parents();
  Task<Result<std::vector<LogOffset>>> list_segments();
  Task<Result<void>> read_rocketmqs_files(TopicsParser parse_topics, LastRun& last_run);
  Task<Result<void>> read_own_files(LastRun& last_run);
  Task<Result<void>> check_segment_size(const LastRun& last_run);
  Failure wrong_size(std::string_view files, std::uint64_t size, std::string_view key,
                     std::int64_t configured) const;

  Disk& disk_;
  const Layout& layout_;
  std::unique_ptr<File> lock_;
};

}  // namespace ramjet::store
