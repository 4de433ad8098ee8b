#include "bench/scaling/scaling.h"

#include <algorithm>
#include <bit>

#include "bench/figures.h"
#include "bench/interrupt.h"
#include "bench/scaling/generator.h"
#include "bench/scaling/meters.h"
#include "bench/scaling/placement.h"
#include "runtime/cpus.h"

namespace ramjet::bench {
namespace {

Placement placement_for(const ScalingOptions& options) {
  if (!options.generator.empty()) return {allowed_cpus(), allowed_cpus()};
  return place(physical_cores(), options.generator_cores);
}

/// Each power of two, and the number halfway to the next.
unsigned cores_after(unsigned cores) { return cores + std::max(1U, std::bit_floor(cores) / 2); }

class StepRun {
 public:
  StepRun(const ScalingOptions& options, const Workload& workload, Trial trial, unsigned cores)
      : options_(options), workload_(workload), step_{.trial = trial, .cores = cores} {
    step_.shares_cpus = options.generator.empty() && cores > placement_.broker.size();
    if (step_.shares_cpus) placement_ = {allowed_cpus(), allowed_cpus()};
    if (trial == Trial::fan_out) return;
    workload_.consumers = 0;
    workload_.groups = 1;
  }

  Result<Step> measure() && {
    const auto broker = ScratchBroker::start(broker_options());
    if (!broker) return pass_on(broker);
    const Generator generator{options_.generator, options_.generator_cores, placement_.generator};
    // The warm-up is a run of its own, so that the meters can be read after it.
    if (workload_.warmup > 0s) {
      const auto warmed = generator.run((*broker)->address(), workload_, workload_.warmup);
      if (!warmed) return pass_on(warmed);
    }

    const auto before = read_meters(**broker, workload_.timeout);
    if (!before) return pass_on(before);
    const auto outcome = generator.run((*broker)->address(), workload_, *workload_.duration);
    if (!outcome) return pass_on(outcome);
    const auto after = read_meters(**broker, workload_.timeout);
    if (!after) return pass_on(after);
    note(*outcome, after->since(*before));
    return std::move(step_);
  }

 private:
  ScratchBroker::Options broker_options() const {
    std::vector<std::string> settings = options_.settings;
    settings.push_back(fmt::format("runtime.cores={}", step_.cores));
    if (step_.trial == Trial::cached) settings.emplace_back("store.io=cached");
    if (step_.trial == Trial::direct) settings.emplace_back("store.io=direct");
    return {options_.directory, options_.host, std::move(settings), placement_.broker,
            step_.trial == Trial::discarded};
  }

  /// Only costs per message are taken from the meters, so a slow start of the generator is no
  /// error.
  void note(const Generator::Outcome& outcome, const Meters& used) {
    const auto messages = static_cast<double>(outcome.messages);
    const auto each = [&](Duration time) { return in_microseconds(time) / messages; };
    const double generator = outcome.cpu_microseconds / messages;
    const auto cpus = std::min(static_cast<unsigned>(placement_.broker.size()), usable_cpu_count());

    step_.report = outcome.report;
    step_.per_second = outcome.per_second;
    step_.errors = outcome.errors;
    step_.p99_microseconds = outcome.p99_microseconds;
    step_.broker_microseconds_per_message = each(used.process);
    step_.stages = {
        {"generator", "the generator", generator, options_.generator_cores},
        {"cpus", step_.shares_cpus ? "the machine's CPUs" : "the broker's CPUs",
         each(used.process - used.spinning) + (step_.shares_cpus ? generator : 0), cpus},
        {"busiest_core", "the busiest core", each(std::ranges::max(used.cores))},
        {"writer", "the writer", each(used.writer)},
        {"writes", "the log's writes", each(used.writes)},
        {"key_index", "the key index", each(used.key_index)}};
    // Otherwise no send waits for them.
    if (std::ranges::count(options_.settings, "store.flush=sync") > 0) {
      step_.stages.push_back({"syncs", "the log's syncs", each(used.syncs)});
    }
  }

  const ScalingOptions& options_;
  Workload workload_;
  Placement placement_ = placement_for(options_);
  Step step_;
};

}  // namespace

unsigned broker_cpu_count(const ScalingOptions& options) {
  const unsigned quota = usable_cpu_count();
  const unsigned taken = options.generator.empty() ? std::min(quota, options.generator_cores) : 0;
  return std::min(static_cast<unsigned>(placement_for(options).broker.size()), quota - taken);
}

Result<std::vector<Step>> run_scaling(const ScalingOptions& options, const Workload& workload) {
  std::vector<Step> steps;
  for (const Trial trial : options.trials) {
    for (unsigned cores = 1;; cores = std::min(cores_after(cores), options.max_cores)) {
      fmt::print(stderr, "{}: broker on {} of {} cores\n", name_of(trial), cores,
                 options.max_cores);
      auto step = StepRun(options, workload, trial, cores).measure();
      if (is_interrupted()) return fail(std::errc::interrupted, "interrupted");
      if (!step) return pass_on(step);
      steps.push_back(std::move(*step));
      if (cores == options.max_cores) break;
    }
  }
  return steps;
}

}  // namespace ramjet::bench
