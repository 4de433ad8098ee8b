#pragma once

#include <memory>

#include "runtime/disk.h"
#include "store/checkpoint.h"
#include "store/layout.h"

namespace ramjet::store {

/// What the last process to use a store left behind.
struct LastRun {
  Checkpoint checkpoint;
  /// The log was synced at least this far.
  LogOffset synced_end = 0;
  bool stopped_cleanly = false;
};

/// A store directory that this process has locked.
class Directory {
 public:
  Directory(Disk& disk, const Layout& layout) : disk_(disk), layout_(layout) {}

  /// Takes the lock before all else, and makes a new store if there is none. Refuses a store that
  /// Ramjet cannot serve.
  Task<Result<LastRun>> claim();

  /// Await the first before changing the log, and the second when all is synced at the end.
  Task<Result<void>> mark_running();
  Task<Result<void>> mark_stopped_cleanly();

  Task<void> unlock();

  Failure written_by_rocketmq() const;

 private:
  Task<Result<void>> lock();
  Task<Result<Checkpoint>> load_checkpoint();
  Task<Result<Checkpoint>> create_store();
  Task<Result<bool>> has_its_queues(const LastRun& last_run);
  Task<Result<LastRun>> start_over(LogOffset synced_end);

  Disk& disk_;
  const Layout& layout_;
  std::unique_ptr<File> lock_;
};

}  // namespace ramjet::store
