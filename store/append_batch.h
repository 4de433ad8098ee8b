#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "protocol/record.h"
#include "runtime/buffer.h"
#include "runtime/result.h"
#include "runtime/units.h"
#include "store/holding.h"
#include "store/ids.h"
#include "store/index/keys.h"

namespace ramjet::store {

/// Changes to topics and groups are records in queue 0 of this topic. The store looks inside only
/// one kind: a record with the property below drops the topic that it names, on replay too.
inline constexpr std::string_view catalog_topic = "rmq_sys_ramjet_catalog";
inline constexpr std::string_view dropped_topic_property = "DROPPED_TOPIC";

/// Recovery takes a sector of zeros in a record's properties for a torn write, since no checksum
/// covers them. So they must have no such run, and must end in their separator unless empty.
bool has_zeroed_sector(std::string_view properties);

/// The blank that ends a segment may be as long as the run that did not fit.
inline constexpr std::size_t max_run_bytes = 32_MiB;

/// Why a stored record is on fewer replicas than its producer was promised.
enum class Shortfall : std::uint8_t { none, no_replica, timeout };

/// Records on their way into the log, and afterwards what became of them. Clearing it keeps its
/// memory.
class AppendBatch {
 public:
  enum class Outcome : std::uint8_t {
    stored,
    topic_dropped,
    larger_than_segment,
    /// See failure(). After a failed write or sync the records may yet turn up in the log.
    failed,
  };

  /// Records that get consecutive offsets in one queue and lie end to end in one segment.
  struct Run {
    QueueId queue;
    std::uint32_t first_record = 0;
    std::uint32_t records = 0;
    std::uint32_t first_key = 0;
    std::uint32_t keys = 0;
    std::size_t first_byte = 0;
    std::size_t bytes = 0;
    /// Set for a record with dropped_topic_property.
    std::optional<TopicId> drops;
    /// The held message that its one record settles, or 0.
    LogOffset settles = 0;
    Decision decision{};

    // The writer's answer. The offsets are the first record's.
    Outcome outcome = Outcome::failed;
    Shortfall shortfall = Shortfall::none;
    QueueOffset queue_offset = 0;
    LogOffset log_offset = 0;
  };

  struct Record {
    std::int32_t size = 0;
    std::int64_t tag_code = 0;
  };

  void begin_run(QueueId queue, std::optional<TopicId> drops = std::nullopt);

  /// Encodes a record into the last run, and hashes its keys, so that no serial stage has to.
  void add(const protocol::NewRecord& record, std::int64_t tag_code);
  /// The same, for a caller that has been through the properties already.
  void add(const protocol::NewRecord& record, std::int64_t tag_code,
           const index::KeyProperties& keys);

  /// Lets each queue's runs lie together in the log, so that a consumer fetches them with one read.
  /// They keep their order, but runs of different queues do not. Add nothing afterwards.
  void gather_queues();

  void clear();

  std::span<Run> runs() { return runs_; }
  std::span<const Run> runs() const { return runs_; }
  /// Indexes runs().
  std::span<const std::uint32_t> log_order() const { return log_order_; }
  std::span<const Record> records_of(const Run& run) const {
    return std::span(records_).subspan(run.first_record, run.records);
  }
  /// Their log offsets count from the run's.
  std::span<const index::HashedKey> keys_of(const Run& run) const {
    return std::span(keys_).subspan(run.first_key, run.keys);
  }
  std::span<char> bytes() { return bytes_.span(); }
  std::string_view bytes() const { return bytes_.view(); }
  std::size_t capacity_bytes() const { return bytes_.capacity(); }

  void fail(Run& run, const Error& cause);
  const Error& failure() const { return failure_; }

  /// For the broker's own upkeep, on which reads or the freeing of space depend. Such a batch is
  /// stored while sends are refused, in room that they may not use. Clearing does not change it.
  bool is_essential = false;
  /// For clients' sends, on whose outcome nothing in the broker depends. Such a batch may fail
  /// while it waits for replicas, and still be confirmed later.
  bool may_be_dismissed = false;

 private:
  /// Yields the properties, as they lie in the batch.
  std::string_view encode(const protocol::NewRecord& record, std::int64_t tag_code);
  void add_keys(const protocol::NewRecord& last, const index::KeyProperties& keys);

  Buffer bytes_;
  std::vector<Run> runs_;
  std::vector<std::uint32_t> log_order_;
  std::vector<Record> records_;
  std::vector<index::HashedKey> keys_;
  Error failure_;
};

}  // namespace ramjet::store
