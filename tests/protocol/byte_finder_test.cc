#include "protocol/byte_finder.h"

#include <doctest/doctest.h>

#include <random>
#include <vector>

namespace ramjet::protocol {
namespace {

constexpr auto is_hash_or_high = [](auto byte) { return byte == '#' || byte < 0; };

TEST_CASE("a ByteFinder agrees with a plain search, at every length and density") {
  std::mt19937 random(1);
  for (std::size_t round = 0; round < 3000; ++round) {
    // Exactly its size, so that the sanitizer sees a read past either end.
    std::vector<char> bytes(round % 200);
    for (char& byte : bytes) byte = random() % (1 + round % 97) == 0 ? "#\xE9"[random() % 2] : 'a';
    const std::string_view text(bytes.data(), bytes.size());

    ByteFinder<decltype(is_hash_or_high)> finder(text);
    for (std::size_t from = 0; from <= text.size();
         from += random() % 3 + random() % 2 * random() % 70) {
      const std::size_t expected = std::min(text.find_first_of("#\xE9", from), text.size());
      from = finder.find(from);
      REQUIRE(from == expected);
    }
  }
}

}  // namespace
}  // namespace ramjet::protocol
