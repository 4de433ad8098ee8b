#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/descriptor.h"
#include "runtime/disk.h"
#include "runtime/result.h"

namespace ramjet::store::index {

/// A File for threads that may block, where it must also be destroyed. Through a core's File, the
/// core would do the copying, and the index may have to read the whole log.
class BlockingFile {
 public:
  static Result<BlockingFile> open(std::string path, OpenMode mode);

  Result<void> read(std::uint64_t offset, std::span<char> into) const;
  Result<void> write(std::uint64_t offset, std::string_view bytes) const;
  Result<std::uint64_t> size() const;
  Result<void> resize(std::uint64_t size) const;
  Result<void> sync() const;

  const std::string& path() const { return path_; }

 private:
  BlockingFile(Descriptor descriptor, std::string path)
      : descriptor_(std::move(descriptor)), path_(std::move(path)) {}

  Failure cannot(std::string_view verb) const;

  Descriptor descriptor_;
  std::string path_;
};

}  // namespace ramjet::store::index
