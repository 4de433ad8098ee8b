#pragma once

#include "tests/simulation/world.h"

namespace ramjet::simulation {

/// Removes, cuts or scribbles on files that the log can replace, as far as the seed allows. Call it
/// right after a power cut. Yields whether the checkpoint was among them.
bool do_damage(World& world);

}  // namespace ramjet::simulation
