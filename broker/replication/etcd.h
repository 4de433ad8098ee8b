#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "broker/options.h"
#include "runtime/result.h"
#include "runtime/task.h"

namespace ramjet::broker {

/// One key in etcd, reached through the JSON gateway of whichever endpoint answers. It belongs to
/// one core, which it never blocks. One call at a time; each ends within a few seconds.
class EtcdKey {
 public:
  struct Value {
    /// Of its last change; 0 if the key does not exist.
    std::int64_t revision = 0;
    std::string bytes;
  };

  struct Swap {
    bool succeeded = false;
    /// As the key is afterwards, either way.
    Value value;
  };

  /// The key is the prefix and `name`. Fails if a certificate or a key cannot be used. It does not
  /// connect yet.
  static Task<Result<std::unique_ptr<EtcdKey>>> open(EtcdOptions options, std::string name);
  virtual ~EtcdKey() = default;

  /// Linearizable.
  virtual Task<Result<Value>> read() = 0;

  /// Writes the bytes if the key is still at that revision. After a failure it may have done so, or
  /// do so later.
  virtual Task<Result<Swap>> swap(std::int64_t revision, std::string bytes) = 0;

  /// Makes the call that is under way fail soon, and all later ones. Await it at the end.
  virtual Task<void> close() = 0;
};

}  // namespace ramjet::broker
