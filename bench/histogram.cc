#include "bench/histogram.h"

#include <algorithm>
#include <bit>

#include "runtime/assert.h"

namespace ramjet::bench {
namespace {

/// As in a floating-point number: each doubling is cut into 2^7 equal buckets.
constexpr unsigned fraction_bits = 7;

std::size_t bucket_of(std::uint64_t nanoseconds) {
  const std::size_t shift = std::bit_width(nanoseconds >> (fraction_bits + 1));
  return (shift << fraction_bits) + (nanoseconds >> shift);
}

Duration longest_in(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> fraction_bits, 1) - 1;
  return Duration(((bucket - (shift << fraction_bits) + 1) << shift) - 1);
}

}  // namespace

void Histogram::add(Duration duration, std::uint64_t times) {
  duration = std::max(duration, Duration::zero());
  const std::size_t bucket = bucket_of(duration.count());
  if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
  buckets_[bucket] += times;
  count_ += times;
  max_ = std::max(max_, duration);
}

void Histogram::merge(const Histogram& other) {
  buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
  for (std::size_t bucket = 0; bucket < other.buckets_.size(); ++bucket) {
    buckets_[bucket] += other.buckets_[bucket];
  }
  count_ += other.count_;
  max_ = std::max(max_, other.max_);
}

Duration Histogram::percentile(unsigned per_mille) const {
  RAMJET_ASSERT(count_ > 0 && per_mille > 0 && per_mille <= 1000);
  const std::uint64_t rank = (count_ * per_mille + 999) / 1000;
  std::size_t bucket = 0;
  for (std::uint64_t seen = buckets_[0]; seen < rank;) seen += buckets_[++bucket];
  return std::min(longest_in(bucket), max_);
}

}  // namespace ramjet::bench
