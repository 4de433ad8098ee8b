#pragma once

#include <functional>
#include <span>
#include <vector>

#include "runtime/clock.h"
#include "runtime/disk.h"
#include "runtime/semaphore.h"
#include "store/queue_shard.h"

namespace ramjet::store {

class Expiry;
class QueueRewriter;
class Queues;
class Sequencer;
class Writer;

/// Rewrites the files of damaged queues from the log, while the store goes on serving. Damage
/// seldom comes alone, and a pass reads the whole log; so each first looks for all that there is.
/// It lives on the writer's core.
class Mender {
 public:
  /// `on_mended` tells that the queues no longer match the last checkpoint.
  Mender(Disk& disk, const Layout& layout, std::vector<Duration> delay_levels,
         const Sequencer& sequencer, Queues& queues, Expiry& expiry, Writer& writer,
         std::function<void()> on_mended)
      : disk_(disk),
        layout_(layout),
        delay_levels_(std::move(delay_levels)),
        sequencer_(sequencer),
        queues_(queues),
        expiry_(expiry),
        writer_(writer),
        on_mended_(std::move(on_mended)) {}

  /// Resumes once every queue that was damaged at the call is whole, or has been dropped.
  Task<Result<void>> mend();

  /// Makes the pass that is under way fail, and all later ones.
  void end() { has_ended_ = true; }

  std::uint64_t queues_mended() const { return queues_mended_; }

 private:
  Task<Result<void>> run_pass();
  Task<Result<void>> mend_open(std::vector<DamagedQueue> damaged);
  bool is_dropped(const DamagedQueue& queue) const;
  Task<Result<void>> scan(QueueRewriter& rewriter, std::span<const DamagedQueue> damaged);
  Task<Result<void>> finish(QueueRewriter& rewriter, std::span<const DamagedQueue> damaged);
  void leave_out_dropped(QueueRewriter& rewriter, std::span<const DamagedQueue> damaged) const;

  Disk& disk_;
  const Layout& layout_;
  const std::vector<Duration> delay_levels_;
  const Sequencer& sequencer_;
  Queues& queues_;
  Expiry& expiry_;
  Writer& writer_;
  const std::function<void()> on_mended_;

  Semaphore passing_{1};
  std::uint64_t passes_begun_ = 0;
  Result<void> last_outcome_;
  /// After a failure, no pass begins before this.
  Instant next_try_;
  bool has_ended_ = false;
  std::uint64_t queues_mended_ = 0;
};

}  // namespace ramjet::store
