#pragma once

#include <cstdint>
#include <vector>

#include "runtime/clock.h"

namespace ramjet::bench {

/// Counts durations in buckets that are each under 1% wide, so it needs a few pages at most.
class Histogram {
 public:
  /// A negative duration counts as zero.
  void add(Duration duration, std::uint64_t times = 1);
  void merge(const Histogram& other);

  std::uint64_t count() const { return count_; }
  Duration max() const { return max_; }

  /// What `per_mille` thousandths of the durations do not exceed. It errs upward, by under 1%.
  /// There must be some durations.
  Duration percentile(unsigned per_mille) const;

 private:
  std::vector<std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
  Duration max_{};
};

}  // namespace ramjet::bench
