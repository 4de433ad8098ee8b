#include <limits>
#include <memory>

#include "bench/interrupt.h"
#include "bench/load.h"
#include "bench/output.h"
#include "cli/bench_flags.h"
#include "cli/commands.h"
#include "cli/credentials.h"
#include "cli/output.h"
#include "config/value.h"
#include "runtime/runtime.h"

namespace ramjet::cli {
namespace {

using bench::Workload;

constexpr std::int64_t max_rate = 1'000'000'000;
constexpr std::int64_t max_messages = 1'000'000'000'000'000;

auto parse_origin(std::string_view text) { return config::parse_word(text, {"start", "end"}); }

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

}  // namespace

Command bench_load_command() {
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
      switch_flag("--verify", "Fail if a message is out of place, not as sent, missing or repeated",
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

}  // namespace ramjet::cli
