#pragma once

#include <absl/container/btree_set.h>

#include <functional>
#include <optional>
#include <vector>

#include "broker/append/progress.h"
#include "broker/options.h"
#include "broker/schedule/release_marks.h"
#include "broker/schedule/releaser.h"
#include "broker/schedule/reporter.h"
#include "broker/schedule/rocketmq_schedule.h"
#include "broker/schedule/timer_index.h"

namespace ramjet::broker {

/// The delayed and timed messages that are pending, and the recalls. It follows the queues that
/// hold them, whose entries carry the due times. Only one of its tasks may be under way at a time,
/// besides save() and save_marks().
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
  /// Every timer that was due before this has been released.
  std::int64_t horizon_ms() const;
  /// Since the start.
  std::int64_t released() const { return released_; }
  /// Recalls count too.
  std::int64_t pending() const {
    return std::max<std::int64_t>(0, index_.size() - std::ssize(settled_));
  }

  Reporter& reporter() { return reporter_; }

  // While another broker releases them. These are in timetable_following.cc, and append nothing.

  /// Takes in what the log has held and settled since.
  Task<Result<void>> keep_up();
  /// The log must hold all that the master's did when it reported.
  Task<Result<void>> heed(const ReleaseMarks::Report& report);
  Task<Result<void>> save_marks() { co_return co_await marks_.save(); }
  /// Fails, and says why, while something below `start` is pending.
  Task<Result<void>> forget_below(store::LogOffset start);

  /// Await it once the store leads, before any of what follows. A second call does nothing.
  Task<Result<void>> lead();
  bool is_leading() const { return is_leading_; }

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
  using EntryTest = std::function<bool(const QueueCursor::Entry&)>;

  QueueCursor& timers() { return sources_.front(); }
  QueueCursor& level(std::int32_t number) { return sources_.at(number); }

  // In timetable_state.cc.
  Task<Result<void>> restore(std::string_view saved);
  std::uint32_t hash_of_levels() const;
  Task<Result<void>> rebuild();
  Task<Result<Offsets>> seek_to_rocketmqs_places();
  Task<Result<Offsets>> settled_since(store::LogOffset place);

  // In timetable.cc.
  Failure lose_index(const Error& cause);
  void recheck_sources();
  Task<Result<void>> follow_all();
  Task<Result<void>> follow_to_ends();
  Task<Result<void>> follow(QueueCursor& source, EntryTest is_pending = {});
  Alarm alarm_of(const QueueCursor& source, const store::QueueEntry& entry) const;
  std::int64_t level_key(std::int32_t index, std::int64_t due_ms) const;
  Task<Result<std::vector<Alarm>>> take(std::int64_t max_key);
  bool is_settled(const Alarm& alarm) const;
  void show_outlook(std::int64_t time_ms);

  // In timetable_following.cc.
  Task<Result<void>> sweep();
  Task<Result<void>> raise_floor(store::LogOffset limit);

  // In timetable_hand_back.cc.
  Task<Result<DelayOffsets>> leave_levels_in_place(Handed& handed);

  const Options& options_;
  const CatalogView& catalog_;
  store::Store& store_;
  Progress progress_;
  TimerIndex index_;
  ReleaseMarks marks_;
  Releaser releaser_;
  Reporter reporter_;

  /// The timers' queue, then one for each level that there can be. Their entries before the cursor
  /// are in the index, or settled.
  std::vector<QueueCursor> sources_;
  /// These are settled though they may still be in the index: all below the floor, those that the
  /// marks cover, and those in the set, which another broker or an earlier run has settled.
  store::LogOffset floor_ = 0;
  absl::btree_set<store::LogOffset> settled_;
  /// What is being carried forward, from the floor up.
  TimerIndex::Survey leaving_;
  /// Until it is rebuilt.
  bool is_index_lost_ = false;

  bool is_leading_ = false;
  std::int64_t released_ = 0;
  /// As of the last step: when it began, and what it left.
  std::int64_t stepped_ms_ = 0;
  std::int64_t left_due_ms_ = 0;
  bool is_releasing_ = false;
  bool may_have_decisions_ = true;
  /// How many of `settled_` are left over from the last raising of the floor.
  std::size_t settled_above_floor_ = 0;
};

}  // namespace ramjet::broker
