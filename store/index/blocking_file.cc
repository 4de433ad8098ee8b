#include "store/index/blocking_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace ramjet::store::index {

Result<BlockingFile> BlockingFile::open(std::string path, OpenMode mode) {
  const int access = mode == OpenMode::read ? O_RDONLY : O_RDWR | O_CREAT;
  Descriptor descriptor(::open(path.c_str(), access | O_CLOEXEC, 0644));
  BlockingFile file(std::move(descriptor), std::move(path));
  if (!file.descriptor_.valid()) return file.cannot("open");
  return file;
}

Result<void> BlockingFile::read(std::uint64_t offset, std::span<char> into) const {
  while (!into.empty()) {
    const ssize_t count =
        pread(descriptor_.number(), into.data(), into.size(), static_cast<off_t>(offset));
    if (count < 0) return cannot("read");
    if (count == 0) return fail(std::errc::bad_message, "{} has no byte {}", path_, offset);
    into = into.subspan(count);
    offset += count;
  }
  return {};
}

Result<void> BlockingFile::write(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count <= 0) return cannot("write");
    bytes.remove_prefix(count);
    offset += count;
  }
  return {};
}

Result<std::uint64_t> BlockingFile::size() const {
  const off_t end = lseek(descriptor_.number(), 0, SEEK_END);
  if (end < 0) return cannot("measure");
  return end;
}

Result<void> BlockingFile::resize(std::uint64_t size) const {
  if (ftruncate(descriptor_.number(), static_cast<off_t>(size)) != 0) return cannot("resize");
  return {};
}

Result<void> BlockingFile::sync() const {
  if (fdatasync(descriptor_.number()) != 0) return cannot("sync");
  return {};
}

Failure BlockingFile::cannot(std::string_view verb) const {
  const int error_number = errno;
  return fail_with_errno(error_number, fmt::format("cannot {} {}", verb, path_));
}

}  // namespace ramjet::store::index
