#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/condition.h"
#include "runtime/result.h"
#include "store/append_batch.h"
#include "store/queue_shard.h"

namespace ramjet::store {

class Parts;

/// The log as replication sees it, on the writer's core. A log either leads, and takes appends, or
/// follows, and takes the bytes of another. Either way start() <= confirmed_end() <= end(), each
/// lies between two records, and only what is confirmed reaches the queues. So the rest can be cut.
class ReplicatedLog {
 public:
  explicit ReplicatedLog(Parts& parts) : parts_(parts) {}

  LogOffset start() const;
  /// As durable here as Options::flush says. No more may be shipped or reported.
  LogOffset end() const;
  /// Acknowledged and visible. It follows confirm() at once in a leader, and soon in a follower.
  /// After a restart it may be lower than it was.
  LogOffset confirmed_end() const;
  bool is_leading() const;

  /// Notified when any of those has changed.
  Condition& progress();

  /// Yields the bytes from `offset` on, which must be below end(): at most `limit`, and all in one
  /// segment. Fails with result_out_of_range if they have expired.
  Task<Result<Buffer>> read(LogOffset offset, std::size_t limit);

  /// Resumes when end(), as it is now, would survive a power cut.
  Task<Result<void>> sync();

  /// Tells that enough replicas hold the log up to there. It counts only for the bytes that have
  /// been appended or taken by then, and a lower offset than before changes nothing. Without
  /// Options::waits_for_replicas there is no need to call it.
  void confirm(LogOffset offset);

  // For a leader.

  struct Wait {
    LogOffset end = 0;
    Instant since;
  };
  /// The oldest write that is durable here, and not confirmed.
  std::optional<Wait> longest_wait() const;

  /// Lets the log up to `end` count as confirmed, and tells its producers that it is not.
  void excuse(LogOffset end, Shortfall shortfall);

  /// While there is a cause, all new appends fail with it. Yields where the log will end.
  LogOffset refuse_appends(std::optional<Error> cause);

  /// Fails the sends that are waiting to be confirmed. Their records stay, and may yet be. The
  /// broker's own appends wait on.
  void dismiss_sends(const Error& cause);

  /// Fails all appends for good, those that wait too, and confirms no more. The store must then be
  /// closed, and it opens again as a follower.
  void abandon(Error cause);

  // For a follower, one call at a time.

  /// Moves a log that holds nothing to the start of a later segment.
  Task<Result<void>> start_at(LogOffset offset);

  /// Takes the pieces, end to end, as the log's bytes from `offset` on. That is where the last call
  /// left off, or else the end of the last whole record. It checks and writes the records that are
  /// whole, and keeps the rest for the next call. Under sync flush end() follows later. Fails with
  /// bad_message if the bytes are not this log's; the records before them are kept.
  Task<Result<void>> take(LogOffset offset, std::span<const std::string_view> pieces);

  /// Drops any part of a record, and resumes when all that was taken is within end().
  Task<Result<void>> finish_taking();

  /// Wipes out what lies from `offset` on, even after a power cut. That must be between two
  /// records, and fails below what confirm() has counted.
  Task<Result<void>> truncate(LogOffset offset);

  /// Waits until all of the log is confirmed, and from then on takes appends. Fails after
  /// abandon().
  Task<Result<void>> lead();

  // A copy of the log cannot tell where a queue ends whose messages have all expired. So a replica
  // asks its master, and adopts the answer once it has confirmed all that the master had by then.

  Task<std::vector<SpentQueue>> spent_queues();
  Task<Result<void>> adopt(std::vector<SpentQueue> spent);

 private:
  Parts& parts_;
};

}  // namespace ramjet::store
