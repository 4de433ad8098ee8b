#pragma once

#include <optional>
#include <vector>

#include "broker/catalog/catalog.h"
#include "broker/retention/policy.h"
#include "runtime/gate.h"
#include "runtime/log.h"
#include "runtime/semaphore.h"
#include "store/store.h"

namespace ramjet::broker {

/// Removes the log's oldest segments when the settings say so, and has sends refused while the disk
/// is too full. It looks at every interval, and as the log grows. It is for the catalog's core.
class Retention {
 public:
  /// All else in the broker that has a stake in old records.
  class Dependants {
   public:
    /// Resumes when the records below `start` can go, even if a power cut follows. A replica
    /// fails instead while it needs one of them.
    virtual Task<Result<void>> let_go_below(store::LogOffset start) = 0;
    /// Makes that fail soon, so that a stop need not wait for it.
    virtual void end_letting_go() = 0;
    virtual void note_expiry() = 0;
    virtual Task<std::vector<protocol::ConsumerOffsets>> consumer_offsets() = 0;

   protected:
    ~Dependants() = default;
  };

  Retention(const store::RetentionOptions& options, Catalog& catalog, store::Store& store,
            Dependants& dependants)
      : options_(options), catalog_(catalog), store_(store), dependants_(dependants) {}

  /// Await it after the dependants have started, and before the first send.
  Task<void> start();

  /// Await it before they stop, even if start() never ran. It calls Store::end_waits().
  Task<void> stop();

  /// Has what has expired go at the next look, whatever the hour.
  void waive_hours() { are_hours_waived_ = true; }

  /// Why sends are refused, if they are.
  const std::optional<Error>& refusal() const { return refusal_; }

 private:
  /// The log's new start.
  struct Cut {
    store::LogOffset start = 0;
    /// Set if it takes what has not expired.
    std::optional<Excess> excess;
    Usage before;
  };

  Task<void> keep_guarding();
  Task<void> guard();

  Task<void> keep_cleaning();
  Task<Result<Usage>> measure();
  Task<Result<std::optional<Cut>>> plan(bool at_any_hour);
  Task<store::LogOffset> first_unexpired(store::LogOffset limit);
  Task<Result<void>> carry_out(const Cut& cut);
  Task<Result<void>> ask_to_let_go(store::LogOffset start);
  Task<void> wait_for_freed_space(const Usage& before);

  Task<void> wait_for_growth(store::LogOffset end, Duration longest);

  const store::RetentionOptions& options_;
  Catalog& catalog_;
  store::Store& store_;
  Dependants& dependants_;

  std::optional<Error> refusal_;
  bool are_hours_waived_ = false;
  Semaphore guarding_{1};
  /// Before the next cut. It grows while cuts only move held messages to the log's other end.
  Duration pause_{};
  log::Throttle warnings_;
  Cancellation stopping_;
  Gate running_;
};

}  // namespace ramjet::broker
