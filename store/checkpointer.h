#pragma once

#include <string>
#include <vector>

#include "runtime/condition.h"
#include "runtime/disk.h"
#include "runtime/gate.h"
#include "runtime/timer.h"
#include "store/checkpoint.h"
#include "store/writer.h"

namespace ramjet::store {

/// The queues' tails are written in rounds of about this many entries.
inline constexpr std::uint64_t entries_per_round = 200'000;

/// Keeps the queues' files close behind the log, which bounds memory, and takes checkpoints, which
/// bounds the time to recover. It lives on the writer's core. Await stop() at the end.
class Checkpointer {
 public:
  Checkpointer(Disk& disk, const Layout& layout, const CommitLog& log, Sequencer& sequencer,
               Queues& queues, Writer& writer)
      : disk_(disk),
        layout_(layout),
        log_(log),
        sequencer_(sequencer),
        queues_(queues),
        writer_(writer) {}

  /// `checkpointed_end` is the log's end in the checkpoint on disk.
  void start(LogOffset checkpointed_end);

  /// Takes a last checkpoint. Appends must have ended.
  Task<Result<void>> stop();

 private:
  Task<void> keep_up();
  bool checkpoint_is_due() const;
  Checkpoint describe_now() const;
  Task<Result<void>> write_round(Tails which);
  Task<Result<void>> save(Checkpoint checkpoint);
  Task<void> save_in_background(Checkpoint checkpoint);

  Disk& disk_;
  const Layout& layout_;
  const CommitLog& log_;
  Sequencer& sequencer_;
  Queues& queues_;
  Writer& writer_;

  std::uint64_t entries_at_last_round_ = 0;
  /// Their files are still to be removed.
  std::vector<std::string> dropped_topics_;

  LogOffset checkpointed_end_ = 0;
  bool checkpoint_is_old_ = false;
  Timer age_timer_{[this] {
    checkpoint_is_old_ = true;
    writer_.progress().notify_all();
  }};

  Cancellation stopping_;
  Gate running_;
  Gate saving_;
};

}  // namespace ramjet::store
