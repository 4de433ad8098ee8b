#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "broker/catalog/catalog.h"
#include "broker/pop/lease.h"
#include "protocol/names.h"
#include "protocol/record.h"

// Leases in the log. They are RocketMQ's own records, so either broker can finish what the other
// began: a checkpoint names the leased messages and an acknowledgement cancels some of them. Each
// waits as a timer until about when the lease expires, and is then released into a revive queue.

namespace ramjet::broker::pop {

/// As read from a revive queue. Its key has no topic id.
struct Checkpoint {
  Key key;
  Lease lease;
  bool is_acknowledgement = false;
};

Result<Checkpoint> parse_checkpoint(const protocol::RecordView& record);

/// What a new master must know of a queue, though the stored offsets are a few seconds old. Only
/// Ramjet writes and reads these. Its key has no topic id.
struct Note {
  enum class Kind : std::uint8_t {
    /// A new group begins at the lease's start, and earlier notes are void.
    began,
    /// The lease is in the log.
    logged,
    /// These of its messages have been acknowledged.
    released,
    /// This is the ordered round that is under way, if any.
    round,
    /// The group has been reset, and earlier notes are void.
    rewound,
  };

  Kind kind{};
  Key key;
  Lease lease{};
  Round round{};
  /// Of its record.
  std::int64_t time_ms = 0;
  store::LogOffset log_offset = 0;
};

/// For any core, once open() is done.
class LeaseLog {
 public:
  /// Records that go into the log together.
  class Batch {
   public:
    explicit Batch(const LeaseLog& log) : log_(log) { batch_.may_be_dismissed = true; }

    void add_checkpoint(const Key& key, const Lease& lease);
    void add_acknowledgement(const Key& key, const Lease& lease);
    void add(const Note& note);

    Task<Result<void>> write();

   private:
    void add_timer(const Lease& lease, std::string_view tag, const std::string& body,
                   std::int64_t due_ms);

    const LeaseLog& log_;
    store::AppendBatch batch_;
  };

  LeaseLog(const Options& options, Catalog& catalog, store::Store& store, protocol::Host store_host)
      : options_(options),
        catalog_(catalog),
        store_(store),
        store_host_(store_host),
        revive_topic_(std::string(protocol::revive_topic_prefix) + options.cluster) {}

  Task<void> open();

  /// Whether the broker's cluster has a name that a revive topic can be named after.
  Result<void> check_usable() const;

  Task<bool> has_notes() const { co_return (co_await store_.range_of(notes_)).max > 0; }
  /// Oldest first.
  Task<Result<std::vector<Note>>> notes_since(std::int64_t time_ms) const;

 private:
  protocol::NewRecord record_in(std::string_view topic, std::string_view body) const;

  const Options& options_;
  Catalog& catalog_;
  store::Store& store_;
  const protocol::Host store_host_;
  const std::string revive_topic_;
  store::QueueId notes_;
};

}  // namespace ramjet::broker::pop
