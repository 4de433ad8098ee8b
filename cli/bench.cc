#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>
#include <memory>

#include "bench/chart.h"
#include "bench/interrupt.h"
#include "bench/load.h"
#include "bench/output.h"
#include "bench/scaling.h"
#include "cli/commands.h"
#include "cli/credentials.h"
#include "cli/output.h"
#include "config/value.h"
#include "runtime/cpus.h"
#include "runtime/printable.h"
#include "runtime/runtime.h"

namespace ramjet::cli {
namespace {

using bench::Workload;

constexpr std::int64_t max_queues = 65'536;
constexpr std::int64_t max_batch = 65'536;
constexpr std::int64_t max_rate = 1'000'000'000;
constexpr std::int64_t max_messages = 1'000'000'000'000'000;

/// A flag with no default, whose `parse` yields a Result of the value.
template <typename T, typename Parse>
Flag optional_flag(std::string names, std::string value_name, std::string help,
                   std::optional<T>& target, Parse parse) {
  return {std::move(names), std::move(value_name), std::move(help), "",
          [&target, parse](std::string_view text) {
            return parse(text).map([&](auto value) { target = static_cast<T>(value); });
          }};
}

auto positive_up_to(std::int64_t max) {
  return [max](std::string_view text) { return parse_number(text, 1, max); };
}

auto parse_origin(std::string_view text) { return config::parse_word(text, {"start", "end"}); }

Flag encoding_flag(protocol::Encoding& target) {
  const config::Value value = config::choice(target, {"json", "binary"});
  return {"--encoding", "KIND", "Of request headers: " + value.accepts, value.text(), value.set};
}

/// `own` and then the flags that both benchmarks have.
std::vector<Flag> with_workload_flags(std::vector<Flag> own, Workload& workload, bool& json) {
  own.insert(
      own.end(),
      {size_flag("--size", "Of each message's body", workload.size, Workload::min_size, 8_MiB),
       number_flag("--batch", "Messages in each request", workload.batch, 1, max_batch),
       number_flag("--window", "Requests in flight on each connection", workload.window, 1,
                   Workload::max_window),
       number_flag("--queues", "Queues to use", workload.queues, 1, max_queues),
       number_flag("--consumers", "Connections that share the queues and read them",
                   workload.consumers, 0, Workload::max_connections),
       encoding_flag(workload.encoding),
       duration_flag("--warmup", "How long to run before measuring", workload.warmup),
       duration_flag("--timeout", "How long to wait for a stalled broker", workload.timeout),
       switch_flag("--json", "Print the result as JSON", json)});
  return own;
}

struct LoadArguments {
  bench::Target target;
  Workload workload;
  SecurityFlags security_flags;
  unsigned cores = 1;
  bool json = false;
};

Failure as_exit(const Error& error) {
  using enum std::errc;
  const auto is = [&](auto... codes) { return ((error.code == codes) || ...); };
  if (is(connection_refused, connection_reset, timed_out, host_unreachable, network_unreachable)) {
    return fail(Exit::unreachable, "{}", error.message);
  }
  if (is(protocol::ResponseCode::topic_not_exist)) {
    return fail(Exit::not_found, "{}", error.message);
  }
  return Failure(error);
}

Result<void> load(LoadArguments arguments) {
  const auto security = arguments.security_flags.resolve();
  if (!security) return pass_on(security);
  arguments.workload.security = *security;
  if (const auto valid = check(arguments.workload); !valid) return pass_on_as(Exit::usage, valid);
  bench::catch_interrupts();
  const auto runtime = Runtime::create({.cores = arguments.cores, .pin = false});
  if (!runtime) return pass_on(runtime);
  const auto report = (*runtime)->run(run_load(arguments.target, arguments.workload));
  if (!report) return as_exit(report.error());
  print(arguments.json ? to_json(*report) : to_table(*report));
  return {};
}

Command load_command() {
  const auto arguments = std::make_shared<LoadArguments>();
  Workload& workload = arguments->workload;
  std::vector<Flag> flags{
      endpoint_flag("--broker", "The broker, not its name server", arguments->target.broker),
      optional_flag("--broker-pid", "PID", "Also measure the CPU time of this process",
                    arguments->target.process, positive_up_to(std::numeric_limits<pid_t>::max())),
      text_flag("--topic", "NAME", "Created, or given more queues, as needed", workload.topic),
      number_flag("--connections", "Connections that send; 0 to only read", workload.connections, 0,
                  Workload::max_connections),
      number_flag("--rate", "Messages a second in all; 0 for as many as are answered",
                  workload.rate, 0, max_rate),
      optional_flag("--duration", "TIME",
                    "How long to measure; 10s, unless --messages or a backlog ends the run",
                    workload.duration, config::parse_duration),
      optional_flag("--messages", "N", "Stop after sending this many, in whole batches",
                    workload.messages, positive_up_to(max_messages)),
      optional_flag("--from", "WHERE",
                    "Where consumers begin: start or end; end, unless --connections is 0",
                    workload.from, parse_origin),
      text_flag("--group", "NAME", "The consumers' group", workload.group),
      optional_flag("--pop", "TIME",
                    "Consumers pop with this invisible time, and acknowledge each message",
                    workload.invisible, config::parse_duration),
      switch_flag("--no-ack", "They leave what they pop unacknowledged", workload.keeps_leases),
      switch_flag("--verify", "Fail if a message that is read is out of place or not as sent",
                  workload.verify),
      optional_flag("--delay", "TIME", "Send timers, each due this long after its send",
                    workload.delay, config::parse_duration),
      optional_flag("--due-at", "MS", "Send timers, all due at this millisecond since 1970",
                    workload.due_at_ms, positive_up_to(Workload::max_due_at_ms)),
      duration_flag("--spread", "Put off each timer by a random time up to this", workload.spread),
      switch_flag("--transactions", "Send halves and commit each; implies --watch",
                  workload.transactions),
      switch_flag("--watch", "Count messages as they become visible, by the queues' ends",
                  workload.watch),
      number_flag("--cores", "Threads that generate the load", arguments->cores, 1,
                  RuntimeOptions::max_cores),
  };
  arguments->security_flags.add_to(flags);
  return {
      .name = "load",
      .summary = "Measure any broker that speaks RocketMQ's protocol",
      .footer =
          R"(A send's latency ends at its acknowledgement, and a receipt's when a consumer has the message.
With --rate both begin when the send was due, so a stall counts in full. A timer's receipt
counts from when the timer was due, and an early one is an error. Ctrl-C ends the run early and
prints what was measured.

Examples:
  ramjet bench load                                    send as fast as the broker answers
  ramjet bench load --rate 10000 --consumers 1         time from send to receipt
  ramjet bench load --connections 0 --consumers 4      read what the topic holds
  ramjet bench load --connections 0 --consumers 4 --pop 1m   pop and acknowledge it
  ramjet bench load --rate 10000 --consumers 1 --delay 2s    how late timers are
  ramjet bench load --transactions                     send and commit)",
      .flags = with_workload_flags(std::move(flags), workload, arguments->json),
      .run = [arguments] { return load(*arguments); }};
}

struct ScalingArguments {
  bench::ScalingOptions options{.max_cores =
                                    std::min(usable_cpu_count(), RuntimeOptions::max_cores)};
  Workload workload{.warmup = 1s};
  Duration duration = 5s;
  std::optional<unsigned> connections;
  std::optional<unsigned> generator_cores;
  std::string chart = "scaling.svg";
  bool json = false;
};

Result<void> scaling(ScalingArguments arguments) {
  auto& [options, workload, duration, connections, generator_cores, chart, json] = arguments;
  workload.duration = duration;
  workload.connections = connections.value_or(std::max(4U, 2 * options.max_cores));
  options.generator_cores = generator_cores.value_or((options.max_cores + 3) / 4);
  if (const auto valid = check(workload); !valid) return pass_on_as(Exit::usage, valid);

  bench::catch_interrupts();
  const auto steps = run_scaling(options, workload);
  if (!steps) return pass_on(steps);
  print(json ? bench::to_json(*steps) : bench::to_table(*steps));

  std::ofstream file(chart);
  file << scaling_chart(*steps, workload) << std::flush;
  if (!file) return fail_with_errno(errno, fmt::format("cannot write {}", chart));
  if (!json) print(fmt::format("The chart is in {}.\n", printable(chart)));
  return {};
}

Command scaling_command() {
  const auto arguments = std::make_shared<ScalingArguments>();
  bench::ScalingOptions& options = arguments->options;
  std::vector<Flag> flags{
      number_flag("--max-cores", "The most cores to give the broker", options.max_cores, 1,
                  RuntimeOptions::max_cores),
      optional_flag("--generator-cores", "N",
                    "Threads that generate the load; a quarter of --max-cores",
                    arguments->generator_cores, positive_up_to(RuntimeOptions::max_cores)),
      repeated_flag("--set", "KEY=VALUE", "A setting for the broker", options.settings),
      text_flag("--dir", "DIR", "Where to keep a store for the length of each run",
                options.directory),
      text_flag("--chart", "FILE", "Where to write the SVG chart", arguments->chart),
      optional_flag("--connections", "N", "Connections that send; twice --max-cores, at least 4",
                    arguments->connections, positive_up_to(Workload::max_connections)),
      duration_flag("--duration", "How long to measure each run", arguments->duration),
  };
  return {
      .name = "scaling",
      .summary = "Start a broker on 1, 2, 3... cores and measure each",
      .footer =
          R"(Each run has the same load, a new broker and an empty store. The generator shares this
machine, so leave it some CPUs with --max-cores.

Example:
  ramjet bench scaling --max-cores 8 --set store.flush=sync --dir /mnt/nvme)",
      .flags = with_workload_flags(std::move(flags), arguments->workload, arguments->json),
      .run = [arguments] { return scaling(*arguments); }};
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .summary = "Measure a broker",
          .subcommands = {load_command(), scaling_command()}};
}

}  // namespace ramjet::cli
