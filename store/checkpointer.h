#pragma once

#include <string>
#include <vector>

#include "runtime/condition.h"
#include "runtime/disk.h"
#include "runtime/gate.h"
#include "runtime/semaphore.h"
#include "store/checkpoint.h"
#include "store/writer.h"

namespace ramjet::store {

/// The queues' tails are written in rounds of about this many entries.
inline constexpr std::uint64_t entries_per_round = 200'000;

/// Keeps the queues' files close behind the log, which bounds memory, and takes checkpoints, which
/// bounds the time to recover. It lives on the writer's core. Await stop() at the end.
class Checkpointer {
 public:
  Checkpointer(Disk& disk, const Layout& layout, Sequencer& sequencer, Queues& queues,
               Writer& writer, Reserve& reserve)
      : disk_(disk),
        layout_(layout),
        sequencer_(sequencer),
        queues_(queues),
        writer_(writer),
        reserve_(reserve) {}

  /// Both offsets are those of the checkpoint on disk.
  void start(LogOffset log_start, LogOffset checkpointed_end);

  /// Takes a last checkpoint. Appends must have ended.
  Task<Result<void>> stop();

  /// Tells that the queues have changed by other means than appends.
  void note_change();

  Task<Result<void>> take();
  /// No queue's minimum may lie below `log_start`.
  Task<Result<void>> take_with_start(LogOffset log_start);

  /// While the permit is held, it takes no checkpoint by itself.
  Semaphore::Waiter hold_off() { return checkpointing_.acquire(); }
  /// Saves the checkpoint of an empty log that starts at `offset`.
  Task<Result<void>> save_empty_at(LogOffset offset);

  LogOffset checkpointed_end() const { return checkpointed_end_; }

 private:
  Task<void> keep_writing_rounds();
  Task<void> keep_checkpointing();
  bool is_behind() const { return has_changed_ || checkpointed_end_ != writer_.sequenced_end(); }
  Checkpoint blank_checkpoint() const;
  Task<Result<void>> write_round(Checkpoint* checkpoint);
  Task<Result<void>> save(const Checkpoint& checkpoint);

  Disk& disk_;
  const Layout& layout_;
  Sequencer& sequencer_;
  Queues& queues_;
  Writer& writer_;
  Reserve& reserve_;

  std::uint64_t entries_at_last_round_ = 0;
  /// Their files are still to be removed.
  std::vector<std::string> dropped_topics_;

  LogOffset log_start_ = 0;
  LogOffset checkpointed_end_ = 0;
  bool has_changed_ = false;
  Semaphore checkpointing_{1};

  Cancellation stopping_;
  Gate running_;
};

}  // namespace ramjet::store
