#pragma once

#include <chrono>
#include <cstdint>

namespace ramjet {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::steady_clock::time_point;

inline Instant now() { return std::chrono::steady_clock::now(); }

/// Milliseconds since 1970. It can step back, so deadlines use now().
inline std::int64_t wall_time_ms() {
  return std::chrono::system_clock::now().time_since_epoch() / 1ms;
}

}  // namespace ramjet
