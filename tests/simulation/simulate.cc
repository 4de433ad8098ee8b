#include <getopt.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "tests/simulation/scenario.h"
#include "tests/simulation/teeth.h"

namespace ramjet::simulation {
namespace {

constexpr std::string_view usage = R"(usage: simulate --seeds FIRST[-LAST] [OPTION...]

Runs the store on a simulated disk, through crashes, power cuts, errors and full disks.

  --trace         print every step
  --census        at the end, print the crashes and errors at each kind of step, and the syncs
  --teeth         then skip each kind of sync in turn, and find a seed that fails without it
  --ignore SYNC   have the disk skip one kind of sync, as --census names it
  --crash-at STEP crash at the first step of one kind, likewise
)";

struct Command {
  Plan plan;
  std::uint64_t last_seed = 0;
  bool prints_census = false;
  bool shows_teeth = false;
};

std::optional<Command> parse(int count, char** words) {
  const std::array<option, 7> options{{{"seeds", required_argument, nullptr, 's'},
                                       {"trace", no_argument, nullptr, 't'},
                                       {"census", no_argument, nullptr, 'c'},
                                       {"teeth", no_argument, nullptr, 'e'},
                                       {"ignore", required_argument, nullptr, 'i'},
                                       {"crash-at", required_argument, nullptr, 'a'}}};
  Command command;
  bool has_seeds = false;
  for (int found = 0; (found = getopt_long(count, words, "", options.data(), nullptr)) != -1;) {
    if (found == '?') return std::nullopt;
    if (found == 't') command.plan.prints_trace = true;
    if (found == 'c') command.prints_census = true;
    if (found == 'e') command.shows_teeth = true;
    if (found == 'i') command.plan.sabotage.ignored_sync = optarg;
    if (found == 'a') command.plan.sabotage.fatal_step = optarg;
    if (found != 's') continue;
    char* rest = nullptr;
    command.plan.seed = command.last_seed = std::strtoull(optarg, &rest, 10);
    if (*rest == '-') command.last_seed = std::strtoull(rest + 1, &rest, 10);
    has_seeds = rest != optarg && *rest == '\0' && command.plan.seed <= command.last_seed;
  }
  return has_seeds && optind == count ? std::optional(command) : std::nullopt;
}

void print(const Census& census) {
  fmt::print("{:>10} {:>8} {:>8}  step\n", "taken", "crashes", "errors");
  for (const auto& [kind, step] : census.steps) {
    fmt::print("{:10} {:8} {:8}  {}\n", step.taken, step.crashes, step.errors, kind);
  }
  for (const std::string& sync : census.syncs) fmt::print("sync: {}\n", sync);
  for (const auto& [event, count] : census.events) fmt::print("{:10} {}\n", count, event);
}

std::string last_words;

/// A failed assertion or a hang aborts the process.
void name_the_seed(int) {
  std::ignore = write(STDERR_FILENO, last_words.data(), last_words.size());
}

/// Yields whether each sync that the store needs was missed by some seed.
bool show_teeth(const Census& census, std::uint64_t first_seed, std::uint64_t last_seed) {
  bool all_missed = true;
  for (const std::string& sync : census.syncs) {
    last_words = fmt::format("aborted without {}\n", sync);
    if (spare_syncs.contains(sync)) {
      fmt::print("the store can do without {}\n", sync);
    } else if (const auto seed = first_to_miss(sync, first_seed, last_seed)) {
      fmt::print("seed {} fails without {}\n", *seed, sync);
    } else {
      fmt::print("NO SEED fails without {}\n", sync);
      all_missed = false;
    }
  }
  return all_missed;
}

int run(const Command& command) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::signal(SIGABRT, name_the_seed);
  Census census;
  std::uint64_t seeds = 0;
  std::uint64_t failures = 0;
  std::uint64_t hash = 0;
  Plan plan = command.plan;
  do {
    last_words = fmt::format("seed {}: aborted\n", plan.seed);
    const Verdict verdict = play(plan, census);
    ++seeds;
    hash ^= verdict.trace_hash;
    if (!verdict.broken_promise) continue;
    ++failures;
    fmt::print("seed {}: {}\n", plan.seed, *verdict.broken_promise);
  } while (plan.seed++ != command.last_seed);

  if (command.prints_census) print(census);
  fmt::print("{} seeds, {} failed, trace hash {:016x}\n", seeds, failures, hash);
  if (!plan.sabotage.ignored_sync.empty() && !census.syncs.contains(plan.sabotage.ignored_sync)) {
    fmt::print(stderr, "no seed came to a sync called '{}'\n", plan.sabotage.ignored_sync);
    return 2;
  }
  if (failures > 0) return 1;
  return !command.shows_teeth || show_teeth(census, command.plan.seed, command.last_seed) ? 0 : 1;
}

}  // namespace
}  // namespace ramjet::simulation

int main(int count, char** words) {
  using namespace ramjet::simulation;
  if (const auto command = parse(count, words)) return run(*command);
  fmt::print(stderr, "{}", usage);
  return 2;
}
