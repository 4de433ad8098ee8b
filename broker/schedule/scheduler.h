#pragma once

#include "broker/catalog/catalog.h"
#include "broker/role/copyable.h"
#include "broker/schedule/timetable.h"
#include "runtime/lazy_saver.h"

namespace ramjet::broker {

/// Releases delayed and timed messages when they are due. It sleeps until the first. On a replica
/// it only keeps track of them. It is for the catalog's core.
class Scheduler final : public Copyable, private LazySaver {
 public:
  Scheduler(const Options& options, Catalog& catalog, store::Store& store,
            protocol::Host store_host);

  void register_with(protocol::Router& router) { timetable_.reporter().register_with(router); }

  /// Await start() once the catalog is loaded, and stop() at the end whatever start() yielded.
  Task<Result<void>> start();
  Task<Result<void>> stop();

  /// Await it once the store and the catalog lead. It does not wait for the releases to begin.
  Task<Result<void>> lead();

  Task<Result<void>> fetch(const Source& master) override;
  Task<Result<void>> adopt() override;

  /// On success nothing that is pending lies below `start` in the log, even after a power cut.
  /// One call at a time, between start() and stop().
  Task<Result<void>> let_go_below(store::LogOffset start);
  /// Makes that call fail soon, so that a stop need not wait for it.
  void end_letting_go() { may_let_go_ = false; }

  const Timetable& timetable() const { return timetable_; }

 private:
  Task<Result<void>> save() override;

  Task<void> run();
  Task<void> wait_for_work();
  Task<void> wait_for_news();
  Task<Result<void>> step();
  Task<Result<bool>> let_go_of_some(store::LogOffset start);

  Timetable timetable_;
  bool is_master_;

  ReleaseMarks::Report fetched_;
  /// If so, nothing else would tell of them after a crash.
  bool may_have_rocketmq_releases_ = false;

  bool may_let_go_ = true;

  /// Held during a step, so that a save sees none half done.
  Semaphore stepping_{1};
  Condition arrived_;
  Cancellation stopping_;
  Gate running_;
};

}  // namespace ramjet::broker
