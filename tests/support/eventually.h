#pragma once

#include <functional>

#include "runtime/clock.h"

namespace ramjet::test {

/// How long a test waits for what is bound to happen. Only a failing test waits it out.
inline constexpr Duration patience = 60s;

/// Blocks until `condition` holds. False if patience runs out first: `CHECK(eventually(...))`.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

}  // namespace ramjet::test
