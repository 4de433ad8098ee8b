#include "tests/store/faulty_disk.h"

#include "runtime/condition.h"

namespace ramjet::test {

class FaultyDisk::FaultyFile final : public File {
 public:
  FaultyFile(FaultyDisk& disk, std::unique_ptr<File> file, bool is_segment)
      : disk_(disk), file_(std::move(file)), is_segment_(is_segment) {}

  Task<Result<void>> read_all(std::span<const Extent> extents) override {
    co_return co_await file_->read_all(extents);
  }

  Task<Result<void>> write_all(std::uint64_t offset,
                               std::span<const std::string_view> pieces) override {
    if (disk_.is_full && !is_segment_) co_return fail_with_errno(ENOSPC, "cannot write");
    auto written = co_await disk_.unless_dead(file_->write_all(offset, pieces));
    if (is_segment_) {
      for (const std::string_view piece : pieces) offset += piece.size();
      disk_.last_log_write_end = offset;
      ++disk_.log_writes_ended;
    }
    co_return written;
  }

  Task<Result<void>> sync() override {
    if (is_segment_) {
      ++disk_.log_syncs_begun;
      while (disk_.log_syncs_wait) co_await sleep_for(1ms);
      if (disk_.log_syncs_fail) co_return fail_with_errno(EIO, "cannot sync a segment");
    }
    co_return co_await disk_.unless_dead(file_->sync());
  }

  Task<Result<void>> allocate(std::uint64_t size) override {
    if (disk_.is_full) co_return fail_with_errno(ENOSPC, "cannot reserve space");
    co_return co_await disk_.unless_dead(file_->allocate(size));
  }

  Task<Result<void>> resize(std::uint64_t size) override {
    co_return co_await disk_.unless_dead(file_->resize(size));
  }
  Task<Result<std::uint64_t>> size() override { co_return co_await file_->size(); }
  Task<Result<void>> drop_cache_from(std::uint64_t offset) override {
    co_return co_await file_->drop_cache_from(offset);
  }
  Task<Result<bool>> try_lock() override { co_return co_await file_->try_lock(); }
  Task<bool> is_orphan() override { co_return co_await file_->is_orphan(); }
  Task<void> close() override { co_await file_->close(); }

 private:
  FaultyDisk& disk_;
  std::unique_ptr<File> file_;
  bool is_segment_;
};

Task<Result<void>> FaultyDisk::unless_dead(Task<Result<void>> change) const {
  if (is_dead) co_return fail_with_errno(EIO, "the disk is dead");
  co_return co_await change;
}

Task<Result<std::unique_ptr<File>>> FaultyDisk::open(std::string path, OpenMode mode) {
  const bool is_segment = path.find("/commitlog/0") != std::string::npos;
  auto file = co_await host_disk().open(std::move(path), mode);
  if (!file) co_return pass_on(file);
  co_return std::make_unique<FaultyFile>(*this, std::move(*file), is_segment);
}

Task<Result<std::vector<std::string>>> FaultyDisk::list(std::string directory) {
  co_return co_await host_disk().list(directory);
}

Task<Result<void>> FaultyDisk::make_directories(std::string path) {
  co_return co_await unless_dead(host_disk().make_directories(path));
}

Task<Result<void>> FaultyDisk::rename(std::string from, std::string to) {
  co_return co_await unless_dead(host_disk().rename(from, to));
}

Task<Result<void>> FaultyDisk::remove(std::string path) {
  co_return co_await unless_dead(host_disk().remove(path));
}

Task<Result<void>> FaultyDisk::sync_directory(std::string path) {
  co_return co_await unless_dead(host_disk().sync_directory(path));
}

Task<Result<Space>> FaultyDisk::space(std::string path) {
  auto space = co_await host_disk().space(path);
  if (space && is_full) space->available_bytes = 0;
  co_return space;
}

}  // namespace ramjet::test
