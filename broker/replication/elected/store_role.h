#pragma once

#include "broker/options.h"
#include "runtime/result.h"
#include "runtime/task.h"

namespace ramjet::broker {

/// Await it in every role, before the store is opened. A member's epochs say whose bytes its log
/// holds, so nothing else may write to that log while it has them.
Task<Result<void>> check_store_suits_role(const store::Options& store, ReplicationRole role);

}  // namespace ramjet::broker
