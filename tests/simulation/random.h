#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "runtime/clock.h"

namespace ramjet::simulation {

/// SplitMix64. The standard's distributions differ between libraries, and a seed must not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t value = state_ += 0x9E3779B97F4A7C15;
    value = (value ^ (value >> 30U)) * 0xBF58476D1CE4E5B9;
    value = (value ^ (value >> 27U)) * 0x94D049BB133111EB;
    return value ^ (value >> 31U);
  }

  /// Both ends are included.
  template <std::integral T>
  T between(T low, std::type_identity_t<T> high) {
    return low + static_cast<T>(next() % (static_cast<std::uint64_t>(high - low) + 1));
  }

  Duration up_to(Duration longest) { return Duration(between(std::int64_t{0}, longest.count())); }

  /// Never, for 0.
  bool one_in(std::uint64_t count) { return count != 0 && next() % count == 0; }
  bool percent(unsigned chance) { return next() % 100 < chance; }

  template <typename T>
  T one_of(std::initializer_list<T> values) {
    return element_of(values);
  }

  template <typename Range>
  const auto& element_of(const Range& range) {
    return *std::next(std::begin(range), between(std::ptrdiff_t{0}, std::ssize(range) - 1));
  }

 private:
  std::uint64_t state_;
};

}  // namespace ramjet::simulation
