#include "bench/histogram.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace ramjet::bench {
namespace {

TEST_CASE("a percentile of merged histograms is at least the true one, and under 1% above it") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<Duration> durations;
    Histogram merged;
    for (int part = 0; part < 3; ++part) {
      Histogram histogram;
      for (auto values = 1 + random() % 100; values > 0; --values) {
        const Duration duration(random() >> (1 + random() % 63));
        const std::uint64_t times = 1 + random() % 4;
        histogram.add(duration, times);
        durations.insert(durations.end(), times, duration);
      }
      merged.merge(histogram);
    }
    std::ranges::sort(durations);

    REQUIRE(merged.count() == durations.size());
    CHECK(merged.percentile(1000) == durations.back());
    for (const unsigned per_mille : {1, 500, 900, 990, 999}) {
      std::size_t rank = 1;
      while (rank * 1000 < per_mille * durations.size()) ++rank;
      const Duration truth = durations[rank - 1];
      CHECK(merged.percentile(per_mille) >= truth);
      CHECK(merged.percentile(per_mille) - truth <= truth / 100);
    }
  }
}

TEST_CASE("a negative duration counts as zero") {
  Histogram histogram;
  histogram.add(-5us);
  CHECK(histogram.percentile(500) == 0s);
}

}  // namespace
}  // namespace ramjet::bench
