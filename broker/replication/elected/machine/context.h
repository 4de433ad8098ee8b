#pragma once

#include <optional>

#include "broker/replication/elected/machine/rules.h"

namespace ramjet::election {

/// The operator's, for this member to be master.
struct Wish {
  bool accepts_loss = false;
  bool is_passed_on = false;
};

/// What a member keeps as it goes from one role to the next.
struct Context {
  const Settings settings;
  const Rules& rules;
  Host& host;
  /// As it will be once the chores are done.
  Dossier dossier;
  const Seat seat{settings.id, dossier.store, settings.address};

  /// etcd's last answer.
  std::optional<Reading> known{};
  bool awaits_etcd = false;

  const Record* record() const { return known && known->record ? &*known->record : nullptr; }

  /// The answer to a call that is under way will do as well.
  void read_record() {
    if (awaits_etcd) return;
    awaits_etcd = true;
    host.read_record();
  }

  /// Replaces the known record, if it is still there. No call may be under way.
  void swap_record(const Record& next) {
    awaits_etcd = true;
    host.swap_record(known->revision, next);
  }
};

}  // namespace ramjet::election
