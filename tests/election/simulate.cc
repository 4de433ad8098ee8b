#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "tests/election/holes.h"
#include "tests/election/scenario.h"

namespace ramjet::election {
namespace {

constexpr std::string_view usage = R"(usage: simulate_election --seeds FIRST[-LAST] [OPTION...]

Runs elected groups through partitions, pauses, crashes, power cuts and a faulty etcd.

  --trace      print each fault, and what the members log
  --hole NAME  take one rule away, to see what it is for:
)";

const Rules sound_rules;

struct Command {
  std::uint64_t first_seed = 0;
  std::uint64_t last_seed = 0;
  bool prints_trace = false;
  const Rules* rules = &sound_rules;
};

std::optional<Command> parse(int count, char** words) {
  const std::array<option, 4> options{{{"seeds", required_argument, nullptr, 's'},
                                       {"trace", no_argument, nullptr, 't'},
                                       {"hole", required_argument, nullptr, 'h'}}};
  Command command;
  bool has_seeds = false;
  for (int found = 0; (found = getopt_long(count, words, "", options.data(), nullptr)) != -1;) {
    if (found == '?') return std::nullopt;
    if (found == 't') command.prints_trace = true;
    if (found == 'h') {
      const auto hole = std::ranges::find(holes(), optarg, &Hole::name);
      if (hole == holes().end()) return std::nullopt;
      command.rules = &hole->rules;
    }
    if (found != 's') continue;
    char* rest = nullptr;
    command.first_seed = command.last_seed = std::strtoull(optarg, &rest, 10);
    if (*rest == '-') command.last_seed = std::strtoull(rest + 1, &rest, 10);
    has_seeds = rest != optarg && *rest == '\0' && command.first_seed <= command.last_seed;
  }
  return has_seeds && optind == count ? std::optional(command) : std::nullopt;
}

int run(const Command& command) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Verdict total;
  std::uint64_t failures = 0;
  std::uint64_t operator_calls = 0;
  std::uint64_t seed = command.first_seed;
  do {
    const Verdict verdict = play(seed, *command.rules, command.prints_trace);
    total.fingerprint ^= verdict.fingerprint;
    total.epochs += verdict.epochs;
    total.acknowledged_sends += verdict.acknowledged_sends;
    operator_calls += verdict.needed_operator ? 1 : 0;
    if (!verdict.broken_promise) continue;
    ++failures;
    fmt::print("seed {}: {}\n", seed, *verdict.broken_promise);
  } while (seed++ != command.last_seed);

  fmt::print(
      "{} seeds, {} failed; {} epochs, {} acknowledged sends, {} masters chosen by hand; "
      "fingerprint {:016x}\n",
      seed - command.first_seed, failures, total.epochs, total.acknowledged_sends, operator_calls,
      total.fingerprint);
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace ramjet::election

int main(int count, char** words) {
  using namespace ramjet::election;
  if (const auto command = parse(count, words)) return run(*command);
  fmt::print(stderr, "{}", usage);
  for (const Hole& hole : holes()) fmt::print(stderr, "                 {}\n", hole.name);
  return 2;
}
