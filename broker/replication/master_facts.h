#pragma once

#include "protocol/connection.h"
#include "store/ids.h"

namespace ramjet::broker {

/// What a master's client port tells of its log.
struct MasterFacts {
  store::LogOffset log_start = 0;
  store::LogOffset confirmed_end = 0;
  store::LogOffset log_end = 0;
  bool is_ramjet = false;
};

Task<Result<MasterFacts>> ask_for_facts(protocol::Connection& master);

}  // namespace ramjet::broker
