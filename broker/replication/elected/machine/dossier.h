#pragma once

#include <string>

#include "broker/replication/elected/machine/record.h"

namespace ramjet::election {

/// What a member keeps on disk beside its log.
struct Dossier {
  StoreId store = 0;
  History history;
  /// Of the last epoch's master, so that a restart needs no etcd to go on following it.
  Address master;
  /// The log may have lost bytes that it had acknowledged.
  bool is_in_doubt = false;

  // What the next start needs in order to tell that.

  /// The machine's boot id, while the log may have bytes that only its memory holds.
  std::string unsynced_in_boot;
  /// The log was synced at least this far when the member stopped. 0 while it runs.
  LogOffset stopped_at = 0;

  bool operator==(const Dossier&) const = default;
};

}  // namespace ramjet::election
