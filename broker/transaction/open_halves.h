#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/append/draft.h"
#include "broker/append/held_records.h"
#include "broker/append/progress.h"
#include "broker/catalog/view.h"
#include "protocol/byte_reader.h"

namespace ramjet::broker {

/// As the producer gave it, within a limit.
std::optional<Duration> immunity_of(const protocol::RecordView& half);

/// By the broker's clock: the producer's may be anywhere.
Duration age_of(const protocol::RecordView& half);

/// The half messages that await their final answers, and the recording of those answers in the
/// log. Each is one record: a commit's copy, a rollback's op record, or the copy that sets a half
/// aside or carries it forward. Only one of its tasks may be under way at a time, besides save().
class OpenHalves {
 public:
  struct Half {
    store::QueueOffset queue_offset = 0;
    std::int32_t size = 0;
    std::int32_t checks = 0;
  };
  using Table = absl::btree_map<store::LogOffset, Half>;

  enum class Answer : std::uint8_t { commit, rollback, set_aside, carry };

  OpenHalves(store::Store& store, const CatalogView& catalog, protocol::Host store_host);

  /// Await it first, once the catalog is loaded.
  Task<Result<void>> open();

  /// Adds the halves that have been acknowledged since it last did.
  Task<Result<void>> follow();

  const Table& table() const { return table_; }

  /// A producer may know only the offset that a half had before it was stored again.
  Table::const_iterator find(store::LogOffset log_offset, const std::string& unique_key) const;

  /// Reads one step's halves from `start` on, and moves `start` past them.
  Task<Result<HeldRecords>> read_some(store::LogOffset& start, store::LogOffset end = INT64_MAX);

  /// Yields the count so far.
  std::int32_t count_check(store::LogOffset half);

  /// Closes an open half, and prepares the record that says so.
  void decide(const protocol::RecordView& half, Answer answer);

  /// Stores those records, and yields an outcome for each. A half whose record fails is open again.
  Task<std::vector<Result<void>>> store_decisions();

  /// Makes a message that was set aside the half of a new transaction, unless that has been done.
  Task<Result<void>> resume(const protocol::RecordView& set_aside);

  /// Stores one step's halves again. Yields true once none below `start` is open.
  Task<Result<bool>> carry_some_below(store::LogOffset start);

  /// Tells RocketMQ which halves are open.
  Task<Result<void>> hand_back();

  std::uint64_t changes() const { return progress_.changes(); }
  bool is_saved() const { return progress_.is_saved(); }
  Task<Progress::Sealed> seal();
  Task<Result<void>> save(Progress::Sealed sealed) {
    co_return co_await progress_.save(std::move(sealed));
  }

 private:
  struct Decided {
    store::LogOffset log_offset = 0;
    Half half;
    Answer answer{};
    /// Only of one that is carried.
    std::string unique_key;
  };
  using Places = absl::btree_map<store::QueueOffset, store::LogOffset>;

  /// RocketMQ gives it to a half that it stores again during its immunity time.
  static constexpr std::string_view rocketmq_origin_property = "TRAN_PREPARED_QUEUE_OFFSET";

  void restore(protocol::ByteReader& state);
  void give_up_below(store::LogOffset start);
  Task<Result<std::vector<QueueCursor::Entry>>> follow_some();
  Task<Result<void>> catch_up(QueueCursor decisions, std::optional<QueueCursor> ops);
  Task<Result<void>> apply_decisions(QueueCursor& decisions, store::LogOffset below);
  bool close(store::LogOffset half);

  // These, and hand_back(), are in rocketmq_halves.cc.
  Task<Result<void>> rebuild();
  Task<Result<void>> apply_ops(QueueCursor& ops, store::LogOffset below, Places& places);
  Task<Result<void>> note_renewals();

  store::QueueId queue_of(std::string_view topic) const {
    return {catalog_.find_topic(topic)->id, 0};
  }
  Draft op_record(std::string_view queue_offsets) const;
  Task<Result<void>> store_owed_ops();

  store::Store& store_;
  const CatalogView& catalog_;
  const protocol::Host store_host_;
  Progress progress_;

  Table table_;
  QueueCursor followed_;
  /// By UNIQ_KEY: the halves that have been stored again, by RocketMQ or to outlast a segment.
  absl::btree_map<std::string, store::LogOffset> renewed_;
  /// By their offsets as messages set aside. Each is an operator's act, so they are few.
  std::set<store::LogOffset> resumed_;

  store::AppendBatch batch_;
  /// One for each run of the batch.
  std::vector<Decided> decided_;
  /// RocketMQ knows that a half is closed only by an op record, so these queue offsets need one.
  absl::btree_set<store::QueueOffset> owed_ops_;
};

}  // namespace ramjet::broker
