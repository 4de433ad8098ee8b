#pragma once

#include <optional>
#include <string>

#include "store/offline/findings.h"
#include "store/offline/log_window.h"
#include "store/offline/queue_audit.h"
#include "store/offline/stopped_store.h"

namespace ramjet::store::offline {

/// One pass over the whole log, which goes on past damage. A flaw is damage if something at or
/// after it is known to have been synced; any other ends the log, as it does for a start.
class LogWalk {
 public:
  /// `unfinished` is the stretch that an interrupted repair was covering.
  LogWalk(const StoppedStore& store, const Survey& survey, QueueAudit& audit, Observer& observer,
          Stretch unfinished);

  Task<Result<void>> run();

  LogOffset end() const { return position_; }
  std::int64_t records() const { return records_; }

 private:
  /// What lies at a place: a sound record, a segment's closing blank or else a flaw.
  struct Sight {
    /// Set if its framing is sound, flawed or not. It lasts until the window moves.
    std::optional<protocol::RecordView> record;
    bool is_blank = false;
    /// Nothing was ever written here, or so it seems.
    bool is_empty = false;
    std::string flaw;
  };

  Task<Result<void>> weigh_evidence();
  Task<Result<Sight>> look_at(LogOffset place);
  bool may_be_torn(const protocol::RecordView& record) const;

  Task<Result<std::optional<LogOffset>>> end_of_damage();
  Task<Result<std::optional<LogOffset>>> next_sound_place(LogOffset place, LogOffset limit);
  Task<Result<std::optional<LogOffset>>> step_over(LogOffset place);
  Task<Result<std::optional<LogOffset>>> search(LogOffset from, LogOffset limit);
  Task<Result<void>> report_damage(LogOffset end, std::string cause);
  Task<Result<void>> report_tail(const Sight& sight);
  Task<Result<LogOffset>> written_end();
  void show_progress(LogOffset place);

  const StoppedStore& store_;
  const Layout& layout_;
  const LastRun& last_run_;
  const Survey& survey_;
  QueueAudit& audit_;
  Observer& observer_;
  const Stretch unfinished_;
  LogWindow window_;

  LogOffset position_;
  std::int64_t records_ = 0;
  /// The log is known to have been synced this far.
  LogOffset sure_end_;
  /// The end of the last sound record that a queue or a segment's start gives away.
  LogOffset witnessed_end_ = 0;
  std::optional<LogOffset> written_end_;
  LogOffset next_progress_ = 0;
};

}  // namespace ramjet::store::offline
