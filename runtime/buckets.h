#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

namespace ramjet {

/// A histogram that never allocates. `bounds` are ascending and inclusive, and a last bucket takes
/// what is above them all.
template <const auto& bounds>
struct Buckets {
  void add(std::int64_t value) {
    std::size_t index = 0;
    while (index < bounds.size() && value > bounds[index]) ++index;
    ++counts[index];
    sum += value;
    max = std::max(max, value);
  }

  Buckets& operator+=(const Buckets& other) {
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
    sum += other.sum;
    max = std::max(max, other.max);
    return *this;
  }

  std::int64_t count() const { return std::reduce(counts.begin(), counts.end()); }

  std::array<std::int64_t, bounds.size() + 1> counts{};
  std::int64_t sum = 0;
  std::int64_t max = 0;
};

inline constexpr auto latency_bounds_us = std::to_array<std::int64_t>(
    {50, 100, 250, 500, 1'000, 2'000, 3'000, 5'000, 7'000, 10'000, 15'000, 25'000, 50'000, 100'000,
     250'000, 500'000, 1'000'000, 2'000'000, 3'000'000});

/// Of microseconds.
using Latencies = Buckets<latency_bounds_us>;

}  // namespace ramjet
