#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "runtime/disk.h"
#include "runtime/result.h"
#include "runtime/task.h"

namespace ramjet {

/// A small file that nothing else could rebuild, so the version before it is kept as NAME.bak.
/// The two take turns in the same blocks, and a save that does not grow works on a full disk.
/// Calls must not overlap.
class BackedFile {
 public:
  /// Takes in a copy's contents, or fails and changes nothing.
  using Parse = std::function<Result<void>(std::string_view)>;

  BackedFile(Disk& disk, std::string path) : disk_(disk), path_(std::move(path)) {}

  /// Await it first. Falls back to the older copy with a warning, and then keeps a bad file as
  /// NAME.damaged. Yields false if neither copy exists, and fails if neither is good.
  Task<Result<bool>> load(Parse parse);

  /// After a crash at any point, load() finds the old contents or the new; after success, the new.
  /// The directory must exist.
  Task<Result<void>> save(std::string_view contents);

  const std::string& path() const { return path_; }

 private:
  Task<Result<void>> read(const std::string& path, const Parse& parse);

  Disk& disk_;
  const std::string path_;
  /// While it does not, the older copy may be the only good one.
  bool exists_ = false;
};

}  // namespace ramjet
