#pragma once

#include <cerrno>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/result.h"
#include "runtime/task.h"

namespace ramjet {

/// A part of a file, and where its bytes go.
struct Extent {
  std::uint64_t offset = 0;
  std::span<char> into;
};

/// An open file, for one core. It must outlive its calls, which may overlap and end in any order.
/// Every error names the file.
class File {
 public:
  virtual ~File() = default;

  /// Fills every extent, in one submission. Meeting the end of the file is an error.
  virtual Task<Result<void>> read_all(std::span<const Extent> extents) = 0;

  /// Writes the pieces one after another. Once that is done they survive the process, but not yet
  /// a power cut.
  virtual Task<Result<void>> write_all(std::uint64_t offset,
                                       std::span<const std::string_view> pieces) = 0;

  /// Makes the writes that have ended, and the size, survive a power cut. A failure may have
  /// discarded them, so a later success proves nothing.
  virtual Task<Result<void>> sync() = 0;

  /// Has later reads from `offset` on come from the disk itself. After a failed sync, memory may
  /// hold bytes that the disk does not, and never will.
  virtual Task<Result<void>> drop_cache_from(std::uint64_t offset) = 0;

  virtual Task<Result<std::uint64_t>> size() = 0;

  /// Cuts the file, or extends it with zeros that have no disk space behind them.
  virtual Task<Result<void>> resize(std::uint64_t size) = 0;

  /// Reserves disk space for the first `size` bytes, and extends the file with zeros if need be.
  virtual Task<Result<void>> allocate(std::uint64_t size) = 0;

  /// Takes the write lock on byte 0 that fcntl users see, or yields false if another holds it.
  virtual Task<Result<bool>> try_lock() = 0;

  /// Whether it is known to have no name left, and to be open nowhere else.
  virtual Task<bool> is_orphan() { co_return false; }

  /// Destruction closes the file some time later. Await this where the moment matters.
  virtual Task<void> close() = 0;

  Task<Result<void>> read(std::uint64_t offset, std::span<char> into) {
    const Extent extent{offset, into};
    co_return co_await read_all({&extent, 1});
  }
  Task<Result<void>> write(std::uint64_t offset, std::string_view bytes) {
    co_return co_await write_all(offset, {&bytes, 1});
  }
};

enum class OpenMode {
  read,
  /// Read and write; a missing file is created.
  write,
  /// The same, but only its owner may read a file that this creates.
  write_secret,
  /// As `write`, but past the page cache. Each write's offset, and each piece's address and size,
  /// must be multiples of direct_block_bytes.
  write_direct,
};

/// No disk in use has larger sectors.
inline constexpr std::int64_t direct_block_bytes = 4096;

/// Of a file system. Blocks that are kept for root count as neither.
struct Space {
  std::uint64_t used_bytes = 0;
  std::uint64_t available_bytes = 0;
};

/// A file system, usable from every core, whose calls never block one. A new, renamed or removed
/// entry survives a power cut only once its directory is synced. A missing path gives
/// std::errc::no_such_file_or_directory.
class Disk {
 public:
  virtual ~Disk() = default;

  virtual Task<Result<std::unique_ptr<File>>> open(std::string path, OpenMode mode) = 0;

  /// Creates those parents too that are missing.
  virtual Task<Result<void>> make_directories(std::string path) = 0;

  /// Yields the names in a directory, sorted.
  virtual Task<Result<std::vector<std::string>>> list(std::string directory) = 0;

  virtual Task<Result<void>> rename(std::string from, std::string to) = 0;

  /// Removes a file, or a directory with all in it. A missing one is no error.
  virtual Task<Result<void>> remove(std::string path) = 0;

  virtual Task<Result<void>> sync_directory(std::string path) = 0;

  /// Of the file system that holds the path.
  virtual Task<Result<Space>> space(std::string path) = 0;
};

/// The machine's own file system.
Disk& host_disk();

inline bool is_missing(const Error& error) {
  return error.code == std::errc::no_such_file_or_directory;
}

/// The disk, or the user's share of it.
inline bool is_out_of_space(const Error& error) {
  return error.code == std::errc::no_space_on_device ||
         error.code == std::error_condition(EDQUOT, std::generic_category());
}

}  // namespace ramjet
