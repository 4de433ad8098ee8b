#pragma once

#include <string>

#include "store/commit_log.h"
#include "store/directory.h"
#include "store/queues.h"
#include "store/replayer.h"

namespace ramjet::store {

/// Finds the log's end and brings the queues up to it, by replaying what follows the checkpoint.
/// It runs on the writer's core, and may be cut short by another crash at any point.
class Recovery {
 public:
  Recovery(Disk& disk, const Layout& layout, Directory& directory, CommitLog& log,
           Sequencer& sequencer, Queues& queues, Replayer& replayer)
      : disk_(disk),
        layout_(layout),
        directory_(directory),
        log_(log),
        sequencer_(sequencer),
        queues_(queues),
        replayer_(replayer) {}

  /// Above the synced mark, the first bad record ends the log. Below it, that is an error and the
  /// log stays as it is. The last run must have a checkpoint. The records from `limit` on are only
  /// checked. Yields how far the queues have got.
  Task<Result<LogOffset>> run(const LastRun& last_run, LogOffset limit);

 private:
  struct End {
    LogOffset offset = 0;
    /// Empty if nothing follows.
    std::string flaw;
  };

  Task<Result<void>> check_last_segment(const Checkpoint& checkpoint);
  Task<Result<bool>> ends_at(LogOffset end);
  Task<Result<LogOffset>> find_end(const LastRun& last_run, LogOffset limit);
  Task<Result<End>> replay(const LastRun& last_run, LogOffset limit);
  Task<Result<void>> write_round(LogOffset log_end);

  Disk& disk_;
  const Layout& layout_;
  Directory& directory_;
  CommitLog& log_;
  Sequencer& sequencer_;
  Queues& queues_;
  Replayer& replayer_;
};

}  // namespace ramjet::store
