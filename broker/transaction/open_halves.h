#pragma once

#include <absl/container/btree_map.h>

#include <set>
#include <string>
#include <vector>

#include "broker/append/draft.h"
#include "broker/append/progress.h"
#include "broker/catalog/view.h"

namespace ramjet::broker {

/// The half messages that await their final answers, and the recording of those answers in the
/// log. Each is one record: a commit's copy, a rollback's op record, or the copy that sets a half
/// aside. Only one of its tasks may be under way at a time.
class OpenHalves {
 public:
  struct Half {
    store::QueueOffset queue_offset = 0;
    std::int32_t size = 0;
    std::int32_t checks = 0;
  };
  using Table = absl::btree_map<store::LogOffset, Half>;

  enum class Answer : std::uint8_t { commit, rollback, set_aside };

  OpenHalves(store::Store& store, const CatalogView& catalog, protocol::Host store_host);

  /// Await it first, once the catalog is loaded. Yields whether the log had more than the file.
  Task<Result<bool>> restore();

  /// Adds the halves that have been acknowledged since it last did. Yields whether there were any.
  Task<Result<bool>> follow();

  Table& table() { return table_; }

  /// Closes an open half, and prepares the record that says so.
  void decide(const protocol::RecordView& half, Answer answer);

  /// Stores those records, and yields an outcome for each. A half whose record fails is open again.
  Task<std::vector<Result<void>>> store_decisions();

  /// Makes a message that was set aside the half of a new transaction, unless that has been done.
  Task<Result<void>> resume(const protocol::RecordView& set_aside);

  /// Yields what save() takes.
  Task<std::string> seal();
  Task<Result<void>> save(std::string sealed) {
    co_return co_await progress_.save(std::move(sealed));
  }

 private:
  struct Decided {
    store::LogOffset log_offset = 0;
    Half half;
    Answer answer{};
  };

  store::QueueId queue_of(std::string_view topic) const {
    return {catalog_.find_topic(topic)->id, 0};
  }
  Draft op_record(std::string_view queue_offsets) const;
  Task<void> store_owed_ops();

  store::Store& store_;
  const CatalogView& catalog_;
  const protocol::Host store_host_;
  Progress progress_;

  Table table_;
  store::QueueOffset followed_end_ = 0;
  /// By their offsets as messages set aside. Each is an operator's act, so they are few.
  std::set<store::LogOffset> resumed_;

  store::AppendBatch batch_;
  /// One for each run of the batch.
  std::vector<Decided> decided_;
  /// RocketMQ knows that a half is closed only by an op record, so these queue offsets need one.
  std::vector<store::QueueOffset> owed_ops_;
};

}  // namespace ramjet::broker
