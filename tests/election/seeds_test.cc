#include <doctest/doctest.h>

#include "tests/election/holes.h"
#include "tests/election/scenario.h"

namespace ramjet::election {
namespace {

const Rules rules;

TEST_CASE("no fault loses a confirmed record, and the group recovers when they end") {
  for (std::uint64_t seed = 1; seed <= 1000; ++seed) {
    CAPTURE(seed);
    CHECK(play(seed, rules).broken_promise.value_or("") == "");
  }
}

TEST_CASE("a seed replays exactly") {
  CHECK(play(7, rules).fingerprint == play(7, rules).fingerprint);
  CHECK(play(7, rules).fingerprint != play(8, rules).fingerprint);
}

TEST_CASE("each rule is needed: without it a promise breaks, on a seed that passes with it") {
  for (const Hole& hole : holes()) {
    const std::string name(hole.name);
    CAPTURE(name);
    const auto shows_harm = [&hole](std::uint64_t seed) {
      return play(seed, hole.rules).broken_promise.value_or("").starts_with(hole.harm);
    };
    constexpr std::uint64_t last = 20'000;
    std::uint64_t seed = 1;
    while (seed < last && !shows_harm(seed)) ++seed;

    REQUIRE(seed < last);
    CHECK(play(seed, rules).broken_promise.value_or("") == "");
  }
}

}  // namespace
}  // namespace ramjet::election
