#include "runtime/file_cache.h"

#include <algorithm>
#include <limits>

#include "runtime/core.h"
#include "runtime/descriptor.h"

namespace ramjet {

// The other half of the reserve is for files that are in use or closing, and for state files.
FileCache::FileCache(Disk& disk)
    : disk_(disk), capacity_(std::max(2U, descriptors_reserved_for_files() / 2 / core_count())) {}

std::shared_ptr<File> FileCache::find(const Key& key) {
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->file;
}

Task<Result<std::shared_ptr<File>>> FileCache::open(Key key, std::string path) {
  const Semaphore::Permit permit = co_await opening_.acquire();
  if (auto file = find(key)) co_return file;
  auto opened = co_await disk_.open(std::move(path), key.mode);
  if (!opened) co_return pass_on(opened);
  if (auto file = find(key)) co_return file;

  if (entries_.size() == capacity_) {
    index_.erase(entries_.back().key);
    entries_.pop_back();
  }
  entries_.push_front({key, std::move(*opened)});
  index_.emplace(key, entries_.begin());
  co_return entries_.front().file;
}

void FileCache::forget(std::uint64_t owner) {
  auto next = index_.lower_bound({owner, std::numeric_limits<std::int64_t>::min()});
  while (next != index_.end() && next->first.owner == owner) {
    entries_.erase(next->second);
    next = index_.erase(next);
  }
}

}  // namespace ramjet
