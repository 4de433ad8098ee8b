#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ramjet::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  /// Asserts what must hold for any input. That lies in a block of its exact size, so that the
  /// sanitizer sees any overrun.
  void (*check)(std::string_view input);
  Seeds (*seeds)();
};

extern const Target frames, json_header, binary_header, batch, record, sql, bodies, broker_conf,
    proxy_header;

inline bool lies_in(std::string_view part, std::string_view whole) {
  return part.empty() || (part.begin() >= whole.begin() && part.end() <= whole.end());
}

}  // namespace ramjet::fuzz
