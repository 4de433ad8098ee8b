#pragma once

#include <optional>

#include "runtime/condition.h"
#include "runtime/disk.h"
#include "runtime/gate.h"
#include "store/layout.h"

namespace ramjet::store {

/// Disk space that is held back for the day the disk is full. Freeing space takes a checkpoint,
/// which takes space; so do consumer offsets. It lives on the writer's core. Await stop() at the
/// end.
class Reserve {
 public:
  Reserve(Disk& disk, const Layout& layout);

  /// With no room for it, the reserve starts out spent.
  Task<Result<void>> start();
  Task<void> stop();

  /// Frees the space, and takes it back once the disk has twice as much to spare.
  Task<void> spend(Error cause);

  /// While the reserve is spent, why. Sends must not use up what it has freed.
  const std::optional<Error>& shortage() const { return shortage_; }

 private:
  Task<Result<void>> fill();
  Task<void> refill();

  Disk& disk_;
  const Layout& layout_;
  const std::uint64_t size_;
  std::optional<Error> shortage_;
  Cancellation stopping_;
  Gate refilling_;
};

}  // namespace ramjet::store
