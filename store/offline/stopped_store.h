#pragma once

#include <string>

#include "runtime/descriptor.h"
#include "runtime/disk.h"
#include "store/directory.h"
#include "store/layout.h"
#include "store/offline/lock.h"

namespace ramjet::store::offline {

/// Ramjet's or RocketMQ's store, as its last broker left it. None can start while this lasts.
struct StoppedStore {
  Disk& disk;
  Descriptor lock;
  Layout layout;
  LastRun last_run;
  /// Why ramjet/checkpoint is of no use, if the store is Ramjet's.
  std::string checkpoint_flaw;
  /// The segment size is that of a lone file, which may have been cut short.
  bool size_is_a_guess = false;
};

/// Takes the files' sizes from the checkpoint or from the files, unless `segment_size` is above 0.
/// Refuses a directory that is no store. With Access::read it changes nothing.
Task<Result<StoppedStore>> open_stopped_store(Disk& disk, std::string root, Access access,
                                              std::int64_t segment_size);

Task<Result<std::int64_t>> size_of_file(Disk& disk, std::string path);

Failure segment_size_is_unknown(const Layout& layout);

}  // namespace ramjet::store::offline
