#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <string>

#include "runtime/disk.h"
#include "runtime/semaphore.h"

namespace ramjet {

/// Keeps one core's recently used files open, within its share of the descriptors reserved for
/// files. A file that is in use stays open until its last user lets go.
class FileCache {
 public:
  /// Chosen by the user, and not a path: a path may be removed and come back as another file.
  struct Key {
    std::uint64_t owner = 0;
    std::int64_t part = 0;
    OpenMode mode = OpenMode::read;

    auto operator<=>(const Key&) const = default;
  };

  explicit FileCache(Disk& disk);

  /// Null if the file is not open.
  std::shared_ptr<File> find(const Key& key);

  Task<Result<std::shared_ptr<File>>> open(Key key, std::string path);

  /// Closes all of an owner's files.
  void forget(std::uint64_t owner);

  Disk& disk() { return disk_; }

 private:
  struct Entry {
    Key key;
    std::shared_ptr<File> file;
  };

  Disk& disk_;
  const std::size_t capacity_;
  /// A crowd that misses the cache at once must not take a descriptor each.
  Semaphore opening_{2};
  /// Most recently used first.
  std::list<Entry> entries_;
  std::map<Key, std::list<Entry>::iterator> index_;
};

}  // namespace ramjet
