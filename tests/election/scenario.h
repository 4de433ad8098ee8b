#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "broker/replication/elected/machine/rules.h"

namespace ramjet::election {

struct Verdict {
  /// It starts with its kind: lost, reused, exposed, disputed, stuck or misuse.
  std::optional<std::string> broken_promise;
  std::uint64_t fingerprint = 0;

  std::int64_t epochs = 0;
  std::uint64_t acknowledged_sends = 0;
  /// No member had the right to take over in the end.
  bool needed_operator = false;
};

/// Makes up a group and its misfortunes, then ends them and sees that the group recovers.
Verdict play(std::uint64_t seed, const Rules& rules, bool prints_trace = false);

}  // namespace ramjet::election
