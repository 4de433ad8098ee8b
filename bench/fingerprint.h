#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace ramjet::bench {

/// Stands for a collection of messages, in any order: one that is missing or repeated changes it.
struct Fingerprint {
  void add(std::string_view unique_key) { sum += std::hash<std::string_view>()(unique_key); }

  std::uint64_t sum = 0;
};

}  // namespace ramjet::bench
