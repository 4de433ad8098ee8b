#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "runtime/blocking.h"
#include "runtime/condition.h"
#include "runtime/descriptor.h"
#include "runtime/disk.h"
#include "runtime/io.h"
#include "runtime/iovecs.h"
#include "runtime/units.h"

namespace ramjet {
namespace {

Failure failure(int error_number, std::string_view verb, std::string_view path) {
  return fail_with_errno(error_number, fmt::format("cannot {} {}", verb, path));
}

Result<void> outcome(int error_number, std::string_view verb, std::string_view path) {
  if (error_number != 0) return failure(error_number, verb, path);
  return {};
}

/// One of several reads in flight together. The last to end tells their coroutine.
class PartRead final : public IoRequest {
 public:
  struct Group {
    std::size_t in_flight = 0;
    Condition ended;
  };

  void start(Group& group, int descriptor, const Extent& extent) {
    const auto size = std::min<std::size_t>(extent.into.size(), INT_MAX);
    call = {IoCall::Kind::read, descriptor, extent.into.data(), static_cast<std::uint32_t>(size),
            extent.offset};
    group_ = &group;
    ++group.in_flight;
    submit_io(*this);
  }

 private:
  void run() override {
    if (--group_->in_flight == 0) group_->ended.notify_all();
  }

  Group* group_ = nullptr;
};

class HostFile final : public File {
 public:
  HostFile(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  ~HostFile() override {
    if (descriptor_ >= 0) close_in_background(descriptor_);
  }

  Task<Result<void>> read_all(std::span<const Extent> extents) override {
    PartRead::Group group;
    std::vector<PartRead> reads(extents.size());
    for (std::size_t i = 0; i < extents.size(); ++i) reads[i].start(group, descriptor_, extents[i]);
    while (group.in_flight > 0) co_await group.ended.wait();

    std::vector<Extent> unread;
    for (std::size_t i = 0; i < extents.size(); ++i) {
      const Extent& extent = extents[i];
      if (reads[i].result < 0) {
        co_return failure(-reads[i].result, fmt::format("read from byte {} of", extent.offset),
                          path_);
      }
      const auto count = static_cast<std::size_t>(reads[i].result);
      if (count == extent.into.size()) continue;
      if (count == 0) {
        co_return fail(std::errc::io_error, "{} ends before byte {}", path_, extent.offset);
      }
      unread.push_back({extent.offset + count, extent.into.subspan(count)});
    }
    if (unread.empty()) co_return {};
    co_return co_await read_all(unread);
  }

  Task<Result<void>> write_all(std::uint64_t offset,
                               std::span<const std::string_view> pieces) override {
    Iovecs unwritten;
    for (const std::string_view piece : pieces) unwritten.add(piece);
    while (!unwritten.empty()) {
      const std::span<iovec> next = unwritten.next();
      const int count = co_await Io({IoCall::Kind::write, descriptor_, next.data(),
                                     static_cast<std::uint32_t>(next.size()), offset});
      if (count <= 0) co_return failure(count == 0 ? EIO : -count, "write", path_);
      unwritten.advance(count);
      offset += count;
    }
    co_return {};
  }

  Task<Result<void>> sync() override {
    co_return outcome(-co_await Io({IoCall::Kind::sync_data, descriptor_}), "sync", path_);
  }

  Task<Result<void>> drop_cache_from(std::uint64_t offset) override {
    co_return co_await run_blocking([&] {
      // The kernel keeps a page, or a larger folio, that the range covers only in part.
      constexpr std::uint64_t largest_folio = 2_MiB;
      const auto start = static_cast<off_t>(offset - offset % largest_folio);
      return outcome(posix_fadvise(descriptor_, start, 0, POSIX_FADV_DONTNEED), "drop the cache of",
                     path_);
    });
  }

  Task<Result<std::uint64_t>> size() override {
    co_return co_await run_blocking([&]() -> Result<std::uint64_t> {
      struct stat status{};
      if (fstat(descriptor_, &status) != 0) return failure(errno, "measure", path_);
      return status.st_size;
    });
  }

  Task<Result<void>> resize(std::uint64_t size) override {
    co_return co_await run_blocking([&] {
      const bool done = ftruncate(descriptor_, static_cast<off_t>(size)) == 0;
      return outcome(done ? 0 : errno, "resize", path_);
    });
  }

  Task<Result<void>> allocate(std::uint64_t size) override {
    co_return co_await run_blocking([&] {
      const int error_number = posix_fallocate(descriptor_, 0, static_cast<off_t>(size));
      return outcome(error_number, "reserve space for", path_);
    });
  }

  Task<Result<bool>> try_lock() override {
    co_return co_await run_blocking([&]() -> Result<bool> {
      // Unlike a classic lock, this kind outlives the closing of another descriptor for the file.
      flock first_byte{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
      if (fcntl(descriptor_, F_OFD_SETLK, &first_byte) == 0) return true;
      if (errno == EAGAIN || errno == EACCES) return false;
      return failure(errno, "lock", path_);
    });
  }

  Task<bool> is_orphan() override {
    co_return co_await run_blocking([&] {
      struct stat status{};
      // A write lease is granted only to a file's sole opener.
      return fstat(descriptor_, &status) == 0 && status.st_nlink == 0 &&
             fcntl(descriptor_, F_SETLEASE, F_WRLCK) == 0 &&
             fcntl(descriptor_, F_SETLEASE, F_UNLCK) == 0;
    });
  }

  Task<void> close() override {
    co_await run_blocking(
        [descriptor = std::exchange(descriptor_, -1)] { return ::close(descriptor); });
  }

 private:
  int descriptor_;
  std::string path_;
};

class HostDisk final : public Disk {
 public:
  Task<Result<std::unique_ptr<File>>> open(std::string path, OpenMode mode) override {
    const bool is_direct = mode == OpenMode::write_direct;
    const int flags = O_CLOEXEC | (mode == OpenMode::read ? O_RDONLY : O_RDWR | O_CREAT) |
                      (is_direct ? O_DIRECT : 0);
    const int result = co_await run_blocking([&] {
      const int descriptor =
          ::open(path.c_str(), flags, mode == OpenMode::write_secret ? 0600 : 0644);
      return descriptor >= 0 ? descriptor : -errno;
    });
    if (result == -EINVAL && is_direct) {
      co_return fail(std::errc::invalid_argument, "the file system of {} has no direct I/O", path);
    }
    if (result < 0) co_return failure(-result, "open", path);
    co_return std::make_unique<HostFile>(result, std::move(path));
  }

  Task<Result<void>> make_directories(std::string path) override {
    co_return co_await run_blocking([&] {
      std::error_code error;
      std::filesystem::create_directories(path, error);
      return outcome(error.value(), "create", path);
    });
  }

  Task<Result<std::vector<std::string>>> list(std::string directory) override {
    co_return co_await run_blocking([&]() -> Result<std::vector<std::string>> {
      std::vector<std::string> names;
      std::error_code error;
      for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
           entry.increment(error)) {
        names.push_back(entry->path().filename());
      }
      if (error) return failure(error.value(), "list", directory);
      std::ranges::sort(names);
      return names;
    });
  }

  Task<Result<void>> rename(std::string from, std::string to) override {
    co_return co_await run_blocking([&] {
      return outcome(::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno, "rename", from);
    });
  }

  Task<Result<void>> remove(std::string path) override {
    co_return co_await run_blocking([&] {
      std::error_code error;
      std::filesystem::remove_all(path, error);
      return outcome(error.value(), "remove", path);
    });
  }

  Task<Result<void>> sync_directory(std::string path) override {
    co_return co_await run_blocking([&] {
      const Descriptor directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
      const bool done = directory.valid() && fsync(directory.number()) == 0;
      return outcome(done ? 0 : errno, "sync", path);
    });
  }

  Task<Result<Space>> space(std::string path) override {
    co_return co_await run_blocking([&]() -> Result<Space> {
      struct statvfs status{};
      if (statvfs(path.c_str(), &status) != 0) return failure(errno, "measure the disk of", path);
      return Space{(status.f_blocks - status.f_bfree) * status.f_frsize,
                   status.f_bavail * status.f_frsize};
    });
  }
};

}  // namespace

Disk& host_disk() {
  static HostDisk disk;
  return disk;
}

}  // namespace ramjet
