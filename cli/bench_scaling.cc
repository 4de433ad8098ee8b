#include <algorithm>
#include <cerrno>
#include <fstream>
#include <memory>

#include "bench/interrupt.h"
#include "bench/scaling/chart.h"
#include "bench/scaling/scaling.h"
#include "bench/scaling/summary.h"
#include "cli/bench_flags.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "config/value.h"
#include "runtime/cpus.h"
#include "runtime/options.h"
#include "runtime/printable.h"

namespace ramjet::cli {
namespace {

struct ScalingArguments {
  /// Fills in what follows from the machine and from other flags.
  void settle();

  bench::ScalingOptions options;
  // Two queues for each core, at least.
  bench::Workload workload{.queues = std::max(16, 2 * static_cast<int>(usable_cpu_count())),
                           .consumers = std::max(2U, usable_cpu_count() / 4),
                           .groups = 4,
                           .warmup = 1s};
  Duration duration = 5s;
  std::optional<unsigned> max_cores;
  std::optional<unsigned> connections;
  std::optional<unsigned> generator_cores;
  std::string chart = "scaling.svg";
  bool json = false;
};

void ScalingArguments::settle() {
  constexpr unsigned most = RuntimeOptions::max_cores;
  const unsigned cpus_per_generator_core = options.generator.empty() ? 4 : 2;
  options.generator_cores =
      generator_cores.value_or(std::clamp(usable_cpu_count() / cpus_per_generator_core, 1U, most));
  options.max_cores = max_cores.value_or(std::clamp(broker_cpu_count(options), 1U, most));
  if (options.trials.empty()) {
    using enum bench::Trial;
    options.trials = {cached, direct, discarded, fan_out};
  }
  workload.duration = duration;
  workload.connections =
      connections.value_or(std::max({4U, 2 * options.max_cores, options.generator_cores}));
  workload.consumers = std::min(workload.consumers, static_cast<unsigned>(workload.queues));
}

Flag trial_flag(std::vector<bench::Trial>& trials) {
  const std::vector names(bench::trial_names.begin(), bench::trial_names.end());
  return {.names = "--trial",
          .value_name = "NAME",
          .help = config::alternatives(names) + "; repeatable; by default all",
          .accept =
              [&trials, names](std::string_view text) {
                return config::parse_word(text, names).map([&](std::size_t index) {
                  const auto trial = static_cast<bench::Trial>(index);
                  if (std::ranges::count(trials, trial) == 0) trials.push_back(trial);
                });
              },
          .repeats = true};
}

Result<void> scaling(ScalingArguments arguments) {
  arguments.settle();
  const bench::Workload& workload = arguments.workload;
  if (!workload.reads())
    return fail(Exit::usage, "--consumers must be more than 0; only fanout has any");
  if (const auto valid = check(workload); !valid) return pass_on_as(Exit::usage, valid);

  bench::catch_interrupts();
  const auto [steps, outcome] = run_scaling(arguments.options, workload);
  if (steps.empty()) return outcome;
  print(arguments.json ? bench::to_json(steps) : bench::to_table(steps));

  std::ofstream file(arguments.chart);
  file << scaling_chart(steps, workload) << std::flush;
  if (!file) return fail_with_errno(errno, fmt::format("cannot write {}", arguments.chart));
  if (!arguments.json) print(fmt::format("The chart is in {}.\n", printable(arguments.chart)));
  return outcome;
}

}  // namespace

Command bench_scaling_command() {
  const auto arguments = std::make_shared<ScalingArguments>();
  bench::ScalingOptions& options = arguments->options;
  std::vector<Flag> flags{
      optional_flag("--max-cores", "N",
                    "The most cores to give the broker; all that the generator leaves",
                    arguments->max_cores, positive_up_to(RuntimeOptions::max_cores)),
      trial_flag(options.trials),
      optional_flag("--generator-cores", "N",
                    "Threads that generate the load; a quarter of this machine's CPUs, or half "
                    "with --generator",
                    arguments->generator_cores, positive_up_to(RuntimeOptions::max_cores)),
      text_flag("--generator", "COMMAND", "A shell command that runs ramjet on another machine",
                options.generator),
      text_flag("--listen", "HOST", "An address of this machine that the generator can reach",
                options.host),
      repeated_flag("--set", "KEY=VALUE", "A setting for the broker", options.settings),
      text_flag("--dir", "DIR", "Where to keep a store for the length of each run",
                options.directory),
      text_flag("--chart", "FILE", "Where to write the SVG chart", arguments->chart),
      optional_flag("--connections", "N", "Connections that send; twice --max-cores, at least 4",
                    arguments->connections, positive_up_to(bench::Workload::max_connections)),
      duration_flag("--duration", "How long to measure each run", arguments->duration),
  };
  return {
      .name = "scaling",
      .summary = "Start a broker on more and more cores, and name what limits it",
      .footer =
          R"(Each run has the same load, a new broker and an empty store. The trials are sends with cached,
direct and discarded writes, and fanout: sends that --groups read as they come. The generator
keeps to physical cores of its own, unless --max-cores leaves it none.

Examples:
  ramjet bench scaling --size 128 --dir /mnt/nvme
  ramjet bench scaling --trial direct --set store.flush=sync
  ramjet bench scaling --listen 10.0.0.5 --generator 'ssh 10.0.0.6 ramjet')",
      .flags = with_workload_flags(std::move(flags), arguments->workload, arguments->json),
      .run = [arguments] { return scaling(*arguments); }};
}

}  // namespace ramjet::cli
