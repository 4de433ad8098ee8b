#pragma once

#include <optional>

#include "runtime/backed_file.h"
#include "tests/simulation/world.h"

namespace ramjet::simulation {

/// Saves numbered versions of a plain state file and of a backed one. Whatever happens, each must
/// then hold the last version that was saved, or a later one that was tried.
class StateFiles {
 public:
  explicit StateFiles(World& world) : world_(world) {}

  /// Await it first in each process.
  Task<void> load();
  Task<void> save_one();

 private:
  /// 0 stands for no file.
  struct Versions {
    unsigned saved = 0;
    unsigned tried = 0;

    Result<void> check(std::string_view contents) const;
  };

  World& world_;
  Versions plain_;
  Versions backed_;
  std::optional<BackedFile> backed_file_;
  bool may_save_ = false;
};

}  // namespace ramjet::simulation
