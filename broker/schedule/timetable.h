#pragma once

#include <absl/container/btree_set.h>

#include <functional>
#include <optional>
#include <vector>

#include "broker/append/progress.h"
#include "broker/options.h"
#include "broker/schedule/releaser.h"
#include "broker/schedule/rocketmq_schedule.h"
#include "broker/schedule/timer_index.h"

namespace ramjet::broker {

/// The delayed and timed messages that are pending, and the recalls. It follows the queues that
/// hold them, whose entries carry the due times. Only one of its tasks may be under way at a time,
/// besides save().
class Timetable {
 public:
  Timetable(const Options& options, const CatalogView& catalog, store::Store& store,
            protocol::Host store_host);

  /// Await it first, once the catalog is loaded.
  Task<Result<void>> open();

  /// From now on, `listener` runs whenever it falls behind its queues.
  Task<void> watch(std::function<void()> listener);
  bool is_behind() const;

  /// Nothing is due before this.
  std::optional<std::int64_t> next_due_ms() const;

  /// Each does one step's work. The second yields true once nothing below `start` is pending.
  Task<Result<void>> release_some();
  Task<Result<bool>> carry_some_below(store::LogOffset start);

  struct Handed {
    std::int64_t delayed = 0;
    std::int64_t timers = 0;
  };

  /// Leaves all that is pending where RocketMQ will find it. Nothing may follow, not even a save:
  /// the file that was saved before stays true.
  Task<Result<Handed>> hand_back();

  struct Sealed {
    Progress::Sealed state;
    TimerIndex::FileChanges files;
  };

  std::uint64_t changes() const { return progress_.changes(); }
  bool is_saved() const { return progress_.is_saved(); }
  Task<Result<Sealed>> seal();
  Task<Result<void>> save(Sealed sealed);

 private:
  using Offsets = std::vector<store::LogOffset>;
  using Filter = std::function<bool(const QueueCursor::Entry&)>;

  QueueCursor& timers() { return sources_.front(); }
  QueueCursor& level(std::int32_t number) { return sources_.at(number); }

  Task<Result<void>> restore(Progress::Saved saved);
  Task<Result<void>> rebuild();
  Task<Result<Offsets>> seek_to_rocketmqs_places();
  Task<Result<Offsets>> settled_since(QueueCursor decisions);
  Failure lose_index(const Error& cause);

  Task<Result<void>> follow_all();
  Task<Result<void>> follow(QueueCursor& source, Filter is_pending = {});
  std::int64_t level_key(std::int32_t index, std::int64_t due_ms) const;
  Task<Result<std::vector<Alarm>>> take(std::int64_t max_key);

  Task<Result<DelayOffsets>> leave_levels_in_place(Handed& handed);

  const Options& options_;
  const CatalogView& catalog_;
  store::Store& store_;
  Progress progress_;
  TimerIndex index_;
  Releaser releaser_;

  /// The timers' queue, then one for each level that there can be. Their entries before the cursor
  /// are in the index, or settled.
  std::vector<QueueCursor> sources_;
  /// These are settled though they may still be in the index: all below the floor, and those in the
  /// set, as when the saved state is older than their release.
  store::LogOffset floor_ = 0;
  absl::btree_set<store::LogOffset> settled_;
  /// What is being carried forward, from the floor up.
  TimerIndex::Survey leaving_;
  /// Until it is rebuilt.
  bool is_index_lost_ = false;
};

}  // namespace ramjet::broker
