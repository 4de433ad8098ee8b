#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/append/draft.h"
#include "broker/append/held_records.h"
#include "broker/append/progress.h"
#include "broker/catalog/view.h"
#include "protocol/byte_reader.h"
#include "runtime/log.h"

namespace ramjet::broker {

/// The consumer group whose offsets are RocketMQ's places in the halves and the op records.
inline constexpr std::string_view checking_group = "CID_RMQ_SYS_TRANS";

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

  /// From now on, `listener` runs whenever there may be something new to follow or keep up with.
  Task<void> watch(std::function<void()> listener);

  const Table& table() const { return table_; }

  // While another broker answers them. These append nothing.

  /// Takes in what the log has opened and closed since.
  Task<Result<void>> keep_up();
  /// RocketMQ tells only by a consumer offset that it has stored a half again or given it up.
  void close_before(store::QueueOffset checked);
  /// Fails, and says why, while a half below `start` is open.
  Task<Result<void>> forget_below(store::LogOffset start);

  /// Await it once the store leads, before any of what follows. A second call does nothing.
  Task<Result<void>> lead();

  /// Adds the halves that have been acknowledged since it last did.
  Task<Result<void>> follow();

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

  /// Stores the op records that RocketMQ needs for closed halves. If that fails they are still
  /// owed.
  Task<Result<void>> store_owed_ops();
  bool owes_ops() const { return !owed_ops_.empty(); }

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

  static constexpr std::size_t offsets_per_op_record = 400;
  /// RocketMQ gives it to a half that it stores again during its immunity time.
  static constexpr std::string_view rocketmq_origin_property = "TRAN_PREPARED_QUEUE_OFFSET";

  Task<Result<void>> load();
  void restore(protocol::ByteReader& state);
  void give_up_below(store::LogOffset start);
  Task<Result<std::vector<QueueCursor::Entry>>> follow_some();
  Task<Result<void>> catch_up();
  Task<Result<void>> apply_decisions(store::LogOffset below);
  bool close(store::LogOffset half);

  // These, close_before(), store_owed_ops() and hand_back() are in rocketmq_halves.cc.
  Task<Result<void>> start_afresh();
  Draft op_record(std::string_view queue_offsets) const;
  Task<Result<void>> apply_ops(store::LogOffset below);
  void apply_op(store::QueueOffset half);
  Task<Result<void>> note_renewals(store::LogOffset start);

  store::QueueId queue_of(std::string_view topic) const {
    return {catalog_.find_topic(topic)->id, 0};
  }

  store::Store& store_;
  const CatalogView& catalog_;
  const protocol::Host store_host_;
  Progress progress_;

  Table table_;
  QueueCursor followed_;
  QueueCursor ops_;
  /// By UNIQ_KEY: the halves that have been stored again, by RocketMQ or to outlast a segment.
  absl::btree_map<std::string, store::LogOffset> renewed_;
  /// By their offsets as messages set aside. Each is an operator's act, so they are few.
  std::set<store::LogOffset> resumed_;
  /// Whether a half that RocketMQ has stored again may be open twice.
  bool may_have_twins_ = false;
  /// The halves from here on have not been read for signs of renewal.
  store::LogOffset unread_ = 0;
  /// As close_before() was last told.
  store::QueueOffset checked_ = 0;

  bool is_leading_ = false;

  store::AppendBatch batch_;
  /// One for each run of the batch.
  std::vector<Decided> decided_;
  /// RocketMQ knows that a half is closed only by an op record, so these queue offsets need one.
  absl::btree_set<store::QueueOffset> owed_ops_;
  log::Throttle warnings_;
};

}  // namespace ramjet::broker
