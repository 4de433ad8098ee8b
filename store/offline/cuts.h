#pragma once

#include <string>

#include "store/offline/findings.h"
#include "store/offline/stopped_store.h"

namespace ramjet::store::offline {

/// The folder in which repairs keep what they cut. A file is named after its first byte's offset in
/// the log, with .1, .2 and so on if that place is cut again. None is ever overwritten.
class Cuts {
 public:
  explicit Cuts(const StoppedStore& store) : disk_(store.disk), layout_(store.layout) {}

  std::string directory() const { return layout_.own_directory() + "/cut"; }

  /// Copies the stretch, and notes it as unfinished; both are synced. A stretch that is half
  /// covered has lost its framing, and only that note says where it ends.
  Task<Result<void>> keep(Stretch stretch);

  /// Empty if there is none.
  Task<Stretch> unfinished();
  Task<Result<void>> mark_finished();

 private:
  std::string note_path() const { return directory() + "/unfinished"; }
  Task<Result<void>> copy(Stretch stretch, std::string path);

  Disk& disk_;
  const Layout& layout_;
};

}  // namespace ramjet::store::offline
