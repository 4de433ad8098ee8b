#pragma once

#include <memory>
#include <string>

#include "cli/command.h"
#include "runtime/clock.h"
#include "runtime/task.h"
#include "store/offline/stopped_store.h"

namespace ramjet::cli {

/// A command's work on the store of a stopped broker.
class StoreJob {
 public:
  virtual ~StoreJob() = default;

  virtual store::offline::Access access() const { return store::offline::Access::read; }
  virtual Task<Result<void>> run(store::offline::StoppedStore& store) = 0;

  std::string directory;
  std::int64_t segment_size = 0;
  bool json = false;
};

/// open_stopped_store(), with the exit statuses that all `store` commands share.
Task<Result<store::offline::StoppedStore>> open_store(std::string directory,
                                                      store::offline::Access access,
                                                      std::int64_t segment_size);

/// Adds the flags that all such commands have, and has the command lock the store and run the job.
Command store_job_command(std::shared_ptr<StoreJob> job, Command command);

/// Tells standard error how far work of a MiB or more has got: as it begins, and then each second.
class ProgressMeter {
 public:
  explicit ProgressMeter(std::string activity) : activity_(std::move(activity)) {}

  void show(std::int64_t done_bytes, std::int64_t total_bytes);

 private:
  std::string activity_;
  Instant next_line_;
};

/// "ramjet" or "rocketmq"
std::string_view owner_of(const store::offline::StoppedStore& store);

}  // namespace ramjet::cli
