#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ramjet::broker {

/// Message ids for producers that send none: 32 hexadecimal digits, like a client's.
class UniqueKeys {
 public:
  UniqueKeys();

  /// It lasts until the next call.
  std::string_view next();

 private:
  std::uint64_t random_prefix_;
  std::uint64_t count_ = 0;
  std::array<char, 32> text_{};
};

}  // namespace ramjet::broker
