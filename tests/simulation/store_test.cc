#include <doctest/doctest.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "tests/simulation/scenario.h"

namespace ramjet::simulation {
namespace {

/// More than this takes the optimised build; see docs/storage.md.
constexpr std::uint64_t quick_seeds = 120;
constexpr std::uint64_t long_run_seeds = 100'000;

std::uint64_t seeds() {
  const char* text = std::getenv("RAMJET_SEEDS");
  return text != nullptr ? std::stoull(text) : quick_seeds;
}

struct Campaign {
  Census census;
  std::string failures;
};

const Campaign& campaign() {
  static const Campaign played = [] {
    Campaign all;
    for (std::uint64_t seed = 1; seed <= seeds(); ++seed) {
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
        "starts on a full disk", "full disks that passed"}) {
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

/// Syncs that the store could do without.
const std::set<std::string> spare_syncs{
    // Directory::mark_running syncs the same directory before anything relies on it.
    "Directory::adopt data",
    // Directory::lock has made the store's directory durable.
    "Directory::sync_parents .",
    // A request that is lost was never taken up, and its file is empty.
    "make_durable_directories data",
    "replace_state_file data/ramjet/rebuild.tmp",
    // A mended queue that is lost is mended again, and the next checkpoint syncs it.
    "Mender::finish data/consumequeue",
};

/// Syncs that matter only after a rare run of events, so that only the long run notices.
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

  const std::uint64_t last_seed = std::max<std::uint64_t>(seeds(), 1000);
  for (const std::string& sync : syncs) {
    if (spare_syncs.contains(sync)) continue;
    if (rarely_needed_syncs.contains(sync) && seeds() < long_run_seeds) continue;
    Census census;
    Plan plan{.seed = 1, .sabotage = {.ignored_sync = sync}};
    while (plan.seed <= last_seed && !play(plan, census).broken_promise) ++plan.seed;
    CHECK_MESSAGE(plan.seed <= last_seed, "no seed fails without ", sync);
    if (seeds() > quick_seeds) MESSAGE("seed ", plan.seed, " fails without ", sync);
  }
}

}  // namespace
}  // namespace ramjet::simulation
