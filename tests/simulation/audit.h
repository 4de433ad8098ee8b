#pragma once

#include "store/store.h"
#include "tests/simulation/world.h"

namespace ramjet::simulation {

/// Reads every queue from end to end, and compares it with the model. Nothing else may be using the
/// store. A fault of the disk may cut it short.
Task<void> audit(World& world, store::Store& store);

}  // namespace ramjet::simulation
