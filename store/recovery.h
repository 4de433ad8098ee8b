#pragma once

#include <string>

#include "protocol/record.h"
#include "store/commit_log.h"
#include "store/directory.h"
#include "store/queues.h"
#include "store/sequencer.h"

namespace ramjet::store {

/// Finds the log's end and brings the queues up to it, by replaying what follows the checkpoint.
/// It runs on the writer's core, and may be cut short by another crash at any point.
class Recovery {
 public:
  Recovery(Disk& disk, const Layout& layout, Directory& directory, CommitLog& log,
           Sequencer& sequencer, Queues& queues)
      : disk_(disk),
        layout_(layout),
        directory_(directory),
        log_(log),
        sequencer_(sequencer),
        queues_(queues) {}

  /// Above the synced mark, the first bad record ends the log. Below it, that is an error and the
  /// log stays as it is. The last run must have a checkpoint.
  Task<Result<void>> run(const LastRun& last_run);

 private:
  struct End {
    LogOffset offset = 0;
    /// Empty if nothing follows.
    std::string flaw;
  };

  Task<Result<void>> check_last_segment(const Checkpoint& checkpoint);
  Task<Result<bool>> ends_at(LogOffset end);
  Task<Result<End>> replay(LogOffset start, LogOffset synced_end);
  bool sequence(const protocol::RecordView& record);
  Task<Result<void>> write_round(LogOffset log_end);

  Disk& disk_;
  const Layout& layout_;
  Directory& directory_;
  CommitLog& log_;
  Sequencer& sequencer_;
  Queues& queues_;
};

}  // namespace ramjet::store
