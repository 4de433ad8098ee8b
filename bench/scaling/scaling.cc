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
    const auto stage = [&](std::string_view key, std::string_view title, double cost,
                           double occupied) {
      return Stage{key, title, cost, std::min(1.0, outcome.per_second * occupied / 1e6)};
    };
    const auto serial = [&](std::string_view key, std::string_view title, Duration time) {
      return stage(key, title, each(time), each(time));
    };
    const auto as_wait = [](Stage waited) {
      waited.is_a_wait = true;
      return waited;
    };
    const double all_cpu = each(used.process - used.spinning) + (step_.shares_cpus ? generator : 0);
    step_.stages = {{"generator", "the generator", generator, outcome.utilisation},
                    stage("cpus", step_.shares_cpus ? "the machine's CPUs" : "the broker's CPUs",
                          all_cpu, all_cpu / cpus),
                    serial("busiest_core", "the busiest core", std::ranges::max(used.cores)),
                    serial("writer", "the writer", used.writer),
                    // The writer places nothing during a write.
                    as_wait(stage("writes", "the log's writes", each(used.writes),
                                  each(used.writes + used.writer))),
                    serial("key_index", "the key index", used.key_index)};
    // Otherwise no send waits for them.
    if (std::ranges::count(options_.settings, "store.flush=sync") > 0) {
      step_.stages.push_back(as_wait(serial("syncs", "the log's syncs", used.syncs)));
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

Scaling run_scaling(const ScalingOptions& options, const Workload& workload) {
  Scaling scaling;
  for (const Trial trial : options.trials) {
    for (unsigned cores = 1;; cores = std::min(cores_after(cores), options.max_cores)) {
      fmt::print(stderr, "{}: broker on {} of {} cores\n", name_of(trial), cores,
                 options.max_cores);
      auto step = StepRun(options, workload, trial, cores).measure();
      if (is_interrupted()) {
        scaling.outcome = fail(std::errc::interrupted, "interrupted");
        return scaling;
      }
      if (step) scaling.steps.push_back(std::move(*step));
      if (!step && scaling.outcome) scaling.outcome = pass_on(step, name_of(trial));
      if (!step || cores == options.max_cores) break;
    }
  }
  return scaling;
}

}  // namespace ramjet::bench
