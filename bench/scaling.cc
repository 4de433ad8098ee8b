#include "bench/scaling.h"

#include "bench/interrupt.h"
#include "bench/load.h"
#include "bench/scratch_broker.h"
#include "protocol/bodies/routes.h"
#include "protocol/client.h"
#include "protocol/messages/runtime_info.h"
#include "protocol/text.h"
#include "runtime/runtime.h"

namespace ramjet::bench {
namespace {

using namespace protocol;

Task<Result<Duration>> writer_busy_time(Endpoint broker, const Workload& workload) {
  const Duration timeout = workload.timeout;
  const auto client = co_await Client::connect(std::move(broker), timeout, workload.security);
  if (!client) co_return pass_on(client);
  const auto info = co_await (*client)->connection().call(GetRuntimeInfoRequest{}, timeout);
  co_await (*client)->close();

  auto values = info.and_then([](const auto& answer) { return parse_key_values(answer.body); });
  if (!values) co_return pass_on(values, "cannot read the broker's runtime information");
  const auto busy = parse_integer<std::int64_t>(values->table[std::string(writer_busy_micros_key)]);
  if (!busy) co_return fail(std::errc::bad_message, "the broker has no {}", writer_busy_micros_key);
  co_return *busy * 1us;
}

Task<Result<ScalingStep>> measure(Target target, Workload workload, unsigned cores) {
  // The warm-up is a run of its own, so that the writer's counter can be read after it.
  if (const Duration warmup = std::exchange(workload.warmup, 0s); warmup > 0s) {
    Workload warming = workload;
    warming.duration = warmup;
    if (const auto warmed = co_await run_load(target, warming); !warmed) co_return pass_on(warmed);
  }

  const auto busy_before = co_await writer_busy_time(target.broker, workload);
  if (!busy_before) co_return pass_on(busy_before);
  const auto report = co_await run_load(target, workload);
  if (!report) co_return pass_on(report);
  const auto busy_after = co_await writer_busy_time(target.broker, workload);
  if (!busy_after) co_return pass_on(busy_after);

  const double busy_seconds = in_seconds(*busy_after - *busy_before);
  // The writer's time also covers the creation of the topic, which the run's does not.
  co_return ScalingStep{cores, *report,
                        std::min(busy_seconds / in_seconds(report->elapsed()), 1.0)};
}

Result<ScalingStep> run_step(const ScalingOptions& options, const Workload& workload,
                             unsigned cores) {
  std::vector<std::string> settings = options.settings;
  settings.push_back(fmt::format("runtime.cores={}", cores));
  const auto broker = ScratchBroker::start(options.directory, settings);
  if (!broker) return pass_on(broker);
  const auto runtime = Runtime::create({.cores = options.generator_cores, .pin = false});
  if (!runtime) return pass_on(runtime);
  return (*runtime)->run(measure((*broker)->target(), workload, cores));
}

}  // namespace

Result<std::vector<ScalingStep>> run_scaling(const ScalingOptions& options,
                                             const Workload& workload) {
  std::vector<ScalingStep> steps;
  for (unsigned cores = 1; cores <= options.max_cores; ++cores) {
    fmt::print(stderr, "Broker on {} of {} cores\n", cores, options.max_cores);
    auto step = run_step(options, workload, cores);
    if (is_interrupted()) return fail(std::errc::interrupted, "interrupted");
    if (!step) return pass_on(step);
    steps.push_back(std::move(*step));
  }
  return steps;
}

}  // namespace ramjet::bench
