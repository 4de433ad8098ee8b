#pragma once

#include "store/checkpointer.h"
#include "store/commit_log.h"
#include "store/directory.h"
#include "store/expiry.h"
#include "store/follower.h"
#include "store/mender.h"
#include "store/queues.h"
#include "store/reserve.h"
#include "store/sequencer.h"
#include "store/store.h"
#include "store/writer.h"

namespace ramjet::store {

/// The parts behind a Store, and the steps that take several of them in order. Its methods run on
/// the writer's core; store.h says what they do.
class Parts {
 public:
  Parts(Disk& its_disk, const Options& its_options, std::function<void()> on_failure);

  Task<Result<void>> start(TopicsParser parse_topics);
  Task<Result<void>> stop();
  Task<Result<void>> stop_for_rocketmq();

  Task<Result<void>> expire_below(LogOffset start);
  void end_waits();
  std::vector<TopicId> open_topics(const std::vector<std::string>& names);
  Statistics statistics() const;

  Disk& disk;
  const Options options;
  const Layout layout{options.dir, options.segment_size, options.queue_file_size};
  Directory directory{disk, layout};
  PerCore<FileCache> files{[this](CoreId) { return FileCache(disk); }};
  PerCore<LogReader> readers{[this](CoreId core) { return LogReader(layout, files.of(core)); }};
  Expiry expiry{disk, layout, readers};
  Reserve reserve{disk, layout};
  CommitLog log{disk, layout, options, readers};
  Sequencer sequencer{options.delay_levels};
  // These three call each other, but not before all are built.
  Mender mender;
  Queues queues{disk, layout, files, mender};
  Writer writer;
  Checkpointer checkpointer{disk, layout, sequencer, queues, writer, reserve};
  Replayer replayer{layout, sequencer, queues, expiry};
  Follower follower{layout, log, readers.of(writer_core()), replayer, sequencer, writer};
  ReplicatedLog replicated_log{*this};

 private:
  /// Yields how far the queues have got.
  Task<Result<LogOffset>> recover(LastRun& last_run);
  Task<Result<Syncer::Marks>> open_marks(LogOffset confirmed_end);
  Task<Result<void>> start_writing(const LastRun& last_run, LogOffset confirmed_end);
  Task<void> own_copied_log();
  Task<void> remove_leftover_segments();
  Task<Result<void>> stop_writing();
  Task<void> release();

  Gate tidying_;
};

}  // namespace ramjet::store
