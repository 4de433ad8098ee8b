#pragma once

#include <cstdint>
#include <string>

#include "bench/histogram.h"
#include "protocol/frame.h"

namespace ramjet::bench {

struct Counts {
  std::uint64_t messages = 0;
  /// Refused messages, failed pulls, lost commits and early timers. Only the last are also among
  /// `messages`.
  std::uint64_t errors = 0;

  Counts& operator+=(const Counts& other) {
    messages += other.messages;
    errors += other.errors;
    return *this;
  }
};

/// What came of the sends, or of the pulls.
struct Tally {
  Counts counts;
  Histogram latency;
  Instant last_answer;
  std::string first_error;

  void add_errors(std::uint64_t count, const protocol::Header& refusal);
  void add_errors(std::uint64_t count, std::string_view cause);
  void add_early(std::uint64_t count, Duration lead);
  void merge(const Tally& other);
};

template <typename T>
struct BothWays {
  T sent;
  T received;
};

}  // namespace ramjet::bench
