#pragma once

#include <atomic>
#include <string>

#include "runtime/disk.h"

namespace ramjet::test {

/// The host's disk, with faults that a test may switch on from any core.
class FaultyDisk final : public Disk {
 public:
  /// Every change fails, which leaves the files as a killed process would.
  std::atomic<bool> is_dead = false;
  std::atomic<bool> is_full = false;
  std::atomic<bool> log_syncs_fail = false;
  std::atomic<bool> log_syncs_wait = false;

  std::atomic<int> log_writes_ended = 0;
  std::atomic<std::uint64_t> last_log_write_end = 0;
  std::atomic<int> log_syncs_begun = 0;

  Task<Result<std::unique_ptr<File>>> open(std::string path, OpenMode mode) override;
  Task<Result<void>> make_directories(std::string path) override;
  Task<Result<std::vector<std::string>>> list(std::string directory) override;
  Task<Result<void>> rename(std::string from, std::string to) override;
  Task<Result<void>> remove(std::string path) override;
  Task<Result<void>> sync_directory(std::string path) override;
  Task<Result<Space>> space(std::string path) override;

 private:
  class FaultyFile;

  Task<Result<void>> unless_dead(Task<Result<void>> change) const;
};

}  // namespace ramjet::test
