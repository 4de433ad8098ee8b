#pragma once

#include <string>

#include "runtime/result.h"
#include "tests/support/machine.h"

namespace ramjet::test {

/// An ext4 file system in a scratch file. Only this process and its children see it mounted, and it
/// goes when they do.
class Ext4Image {
 public:
  ~Ext4Image();

  /// Fails without the right to mount, or without a loop device. Call it before starting a thread.
  Result<void> create();

  const std::string& mount_point() const { return mount_point_; }

  /// Stops the file system at once, and writes neither its cache nor its journal.
  void cut_power() const;

  /// No file may be open.
  void remount() const;

 private:
  bool mount() const;

  const ScratchDirectory scratch_;
  const std::string image_ = scratch_ / "image";
  const std::string mount_point_ = scratch_ / "mounted";
};

}  // namespace ramjet::test
