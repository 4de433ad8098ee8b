#pragma once

#include <cstdint>
#include <string>

#include "runtime/clock.h"

// Numbers as reports show them.

namespace ramjet::bench {

inline double in_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}
inline double in_microseconds(Duration duration) {
  return static_cast<double>(duration.count()) / 1e3;
}

/// To six places, for JSON.
double rounded(double number);

/// A whole number, as in "1,234,567", whatever the locale.
std::string grouped(std::uint64_t number);
std::string grouped(double number);

/// As in "87 µs" or "1.25 ms".
std::string with_unit(Duration duration);

}  // namespace ramjet::bench
