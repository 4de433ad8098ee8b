#include <doctest/doctest.h>

#include <array>
#include <cstdio>
#include <set>

#include "tests/simulation/scenario.h"
#include "tests/simulation/teeth.h"

namespace ramjet::simulation {
namespace {

/// More take the optimised build of `./dev simulate`.
constexpr std::uint64_t quick_seeds = 120;

struct Campaign {
  Census census;
  std::string failures;
};

const Campaign& campaign() {
  static const Campaign played = [] {
    Campaign all;
    for (std::uint64_t seed = 1; seed <= quick_seeds; ++seed) {
      const auto broken_promise = play({.seed = seed}, all.census).broken_promise;
      if (broken_promise) all.failures += fmt::format("seed {}: {}\n", seed, *broken_promise);
    }
    return all;
  }();
  return played;
}

TEST_CASE("the store keeps its promises through power cuts, kills, errors and full disks") {
  CHECK(campaign().failures == "");
  for (const std::string event :
       {"power cuts", "kills", "crashes during recovery", "clean stops", "audits", "topics dropped",
        "expiries", "hand-backs", "appends by RocketMQ", "damaged checkpoints", "mended queues",
        "starts on a full disk", "full disks that passed", "direct writes"}) {
    CAPTURE(event);
    CHECK(campaign().census.events.contains(event));
  }
}

TEST_CASE("the store survives a crash at every kind of step") {
  Census census = campaign().census;
  CHECK(census.steps.size() > 80);
  // A seed replays exactly, so it comes to the same step again.
  for (const auto& entry : campaign().census.steps) {
    const std::string& kind = entry.first;
    const Plan plan{.seed = entry.second.first_seed, .sabotage = {.fatal_step = kind}};
    INFO("--seeds ", plan.seed, " --crash-at '", kind, "'");
    if (census.steps.at(kind).crashes == 0) {
      CHECK(play(plan, census).broken_promise.value_or("") == "");
    }
    CHECK(census.steps.at(kind).crashes > 0);
  }
}

TEST_CASE("a cut of the whole log that is itself cut short does not move the log's start") {
  Census census;
  for (const std::uint64_t seed : {55'307, 80'967}) {
    CHECK(play({.seed = seed}, census).broken_promise.value_or("") == "");
  }
}

TEST_CASE("a seed replays exactly, in this process and in another") {
  Census census;
  std::set<std::uint64_t> hashes;
  std::uint64_t combined = 0;
  for (std::uint64_t seed = 12; seed > 0; --seed) {
    const std::uint64_t hash = play({.seed = seed}, census).trace_hash;
    CHECK(play({.seed = seed}, census).trace_hash == hash);
    CHECK(hashes.insert(hash).second);
    combined ^= hash;
  }

  FILE* other = popen(SIMULATE " --seeds 1-12", "r");
  REQUIRE(other != nullptr);
  std::array<char, 200> line{};
  CHECK(std::fgets(line.data(), line.size(), other) != nullptr);
  CHECK(pclose(other) == 0);
  CHECK(line.data() == fmt::format("12 seeds, 0 failed, trace hash {:016x}\n", combined));
}

/// Syncs that matter only after a rare run of events, which takes `simulate --teeth` to find.
const std::set<std::string> rarely_needed_syncs{
    "CommitLog::truncate data/commitlog",
    "Directory::adopt data/ramjet",
    "Directory::mark_running data/commitlog",
    "Directory::mark_running data/ramjet",
    "Expiry::remove_expired_segments data/commitlog",
    "Parts::stop_for_rocketmq data/commitlog",
    "Rebuild::prepare data/commitlog/#",
};

TEST_CASE("without any one of its syncs, the store breaks a promise") {
  const std::set<std::string>& syncs = campaign().census.syncs;
  for (const auto& listed : {spare_syncs, rarely_needed_syncs}) {
    for (const std::string& sync : listed) CHECK_MESSAGE(syncs.contains(sync), sync, " is no more");
  }

  for (const std::string& sync : syncs) {
    if (spare_syncs.contains(sync) || rarely_needed_syncs.contains(sync)) continue;
    CHECK_MESSAGE(first_to_miss(sync, 1, 1000).has_value(), "no seed fails without ", sync);
  }
}

}  // namespace
}  // namespace ramjet::simulation
