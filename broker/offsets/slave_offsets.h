#pragma once

#include <vector>

#include "broker/offsets/offset_exchange.h"
#include "broker/options.h"

namespace ramjet::broker {

/// Yields the offsets of the slaves that the name servers know and that answer in time.
Task<std::vector<OffsetCopy>> ask_slaves_for_offsets(const Options& options, Endpoint advertised);

}  // namespace ramjet::broker
