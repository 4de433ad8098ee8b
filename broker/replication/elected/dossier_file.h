#pragma once

#include <cstdint>
#include <string>

#include "broker/replication/elected/machine/dossier.h"
#include "runtime/disk.h"
#include "store/layout.h"

namespace ramjet::store {
class Store;
}

namespace ramjet::election {

/// ramjet/election in a store.
class DossierFile {
 public:
  /// The store must outlive it.
  explicit DossierFile(store::Store& store);

  static std::string path_in(const store::Layout& layout) {
    return layout.own_directory() + "/election";
  }

  /// A store that has no dossier, or is a copy of the one that wrote it, gets the id `fresh`. Else
  /// a stale copy would pass for a member of the set.
  Task<Result<Dossier>> load(StoreId fresh);

  /// After load(), and one call at a time.
  Task<Result<void>> save(Dossier dossier);
  const Dossier& saved() const { return saved_; }

 private:
  store::Store& store_;
  Disk& disk_;
  const store::Layout& layout_;
  /// It stays the same for as long as the store's files do.
  std::uint64_t home_ = 0;
  Dossier saved_;
};

/// It changes at each boot.
Task<Result<std::string>> read_boot_id();

}  // namespace ramjet::election
