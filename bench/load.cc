#include "bench/load.h"

#include <unistd.h>

#include <random>

#include "bench/cpu_times.h"
#include "bench/figures.h"
#include "bench/interrupt.h"
#include "bench/progress.h"
#include "bench/topic.h"
#include "bench/wall_clock.h"
#include "bench/watcher.h"
#include "bench/worker.h"
#include "runtime/cpus.h"
#include "runtime/cross_core.h"
#include "runtime/usage.h"

namespace ramjet::bench {
namespace {

/// How often the workers are asked how they stand. They keep their own times, so only the times of
/// the Watcher depend on it.
constexpr Duration look_interval = 20ms;

/// The state of the clocks and what was counted since the last Reading.
struct Reading {
  Instant time;
  BothWays<Tally> tallies;
  Tally visible;
  Duration generator_cpu{};
  std::vector<Duration> generator_cores;
  std::optional<Duration> broker_cpu;
};

class Run {
 public:
  Run(const Target& target, const Workload& workload, StartingPoint starting_point,
      protocol::Connection& broker)
      : target_(target),
        workload_(workload),
        starting_point_(std::move(starting_point)),
        watcher_(workload, broker),
        workers_([&, run = std::mt19937_64(std::random_device()())()](CoreId core) {
          return Worker(target.broker, workload, run, core);
        }) {}

  Task<Result<Report>> to_end() {
    co_await workers_.call_all(&Worker::connect);
    auto report = co_await measure();
    co_await workers_.call_all(&Worker::close);
    co_return report;
  }

 private:
  enum class Ending { work_done, time_up, interrupted };

  Task<Result<Report>> measure() {
    if (const Status status = co_await look(); status.failure) co_return Failure(*status.failure);
    if (workload_.watches()) {
      if (const auto started = co_await watcher_.start(); !started) co_return pass_on(started);
    }
    auto first = co_await take_reading();
    if (!first) co_return pass_on(first);
    const Instant start = last_advance_ = first->time;
    first_due_ = workload_.due_at_ms ? WallClock().instant_at(*workload_.due_at_ms)
                                     : start + workload_.delay.value_or(0s);
    Progress progress(workload_, start);
    co_await workers_.call_all(&Worker::start, start, starting_point_);

    if (workload_.warmup > 0s) {
      const auto ending = co_await watch(progress, start + workload_.warmup);
      if (!ending) co_return pass_on(ending);
      if (*ending != Ending::time_up) {
        co_return fail(std::errc::operation_canceled, "the run ended within its warm-up");
      }
      first = co_await take_reading();
      if (!first) co_return pass_on(first);
    }

    // Producers mind the time limit themselves.
    const auto limit = workload_.sends() ? std::nullopt : workload_.time_limit();
    const auto ending = co_await watch(progress, limit ? start + *limit : Instant::max());
    if (!ending) co_return pass_on(ending);
    const auto last = co_await take_reading();
    if (!last) co_return pass_on(last);
    co_return report_on(*first, *last, *ending);
  }

  Task<Result<Ending>> watch(Progress& progress, Instant deadline) {
    for (;;) {
      co_await sleep_until(std::min(now() + look_interval, deadline));
      const Status status = co_await look();
      const Instant time = now();
      progress.update(time, status);

      if (is_interrupted()) co_return Ending::interrupted;
      if (status.failure) co_return Failure(*status.failure);
      if (workload_.watches()) {
        if (const auto seen = co_await watcher_.look(first_due_); !seen) co_return pass_on(seen);
      }
      const bool follows_others = !workload_.sends() && !workload_.only_reads_backlog();
      if (!follows_others && !status.sending && unread(status) == 0) {
        co_return verify(status).map([] { return Ending::work_done; });
      }
      if (time >= deadline) co_return Ending::time_up;
      if (!has_stalled(time, status)) continue;

      // An overloaded RocketMQ drops commits, and being one-way they get no refusal.
      if (workload_.transactions && !status.sending && unseen(status) > 0) {
        lost_commits_ = unseen(status);
        co_return Ending::work_done;
      }
      co_return fail(
          std::errc::timed_out,
          "the broker at {} stalled for {}, with {} sends unanswered and {} messages unread",
          target_.broker.text(), with_unit(workload_.timeout), status.unanswered_sends,
          unread(status));
    }
  }

  /// A refused send may or may not have been stored, and then nothing can be said.
  Result<void> verify(const Status& status) const {
    const auto& [sent, received] = status.fingerprints;
    if (status.counts.sent.errors > 0 || received.sum == sent.sum * workload_.groups) return {};
    return fail(std::errc::bad_message, "not each message that was sent was read exactly once");
  }

  std::uint64_t unseen(const Status& status) const {
    const std::uint64_t sent = status.counts.sent.messages;
    return workload_.watches() ? sent - std::min(sent, watcher_.seen()) : 0;
  }

  std::uint64_t unread(const Status& status) const {
    if (!workload_.reads()) return unseen(status);
    const std::uint64_t owed =
        (starting_point_.backlog + status.counts.sent.messages) * workload_.groups;
    return std::max(unseen(status), owed - std::min(owed, status.counts.received.messages));
  }

  bool has_stalled(Instant time, const Status& status) {
    const bool is_owed = unread(status) > 0 && time >= first_due_ + workload_.spread;
    const bool is_waiting = status.unanswered_sends > 0 || is_owed;
    // Refused pulls are repeated, and so could go on for ever.
    const auto& [sent, received] = status.counts;
    const std::uint64_t settled = sent.messages + sent.errors + received.messages + watcher_.seen();
    if (std::exchange(settled_, settled) != settled || !is_waiting) last_advance_ = time;
    return time - last_advance_ >= workload_.timeout;
  }

  Task<Status> look() {
    Status status;
    for (CoreId core = 0; core < core_count(); ++core) {
      status.merge(co_await workers_.call(core, &Worker::status));
    }
    co_return status;
  }

  Task<Result<Reading>> take_reading() {
    Reading reading{.time = now(),
                    .visible = watcher_.take_tally(),
                    .generator_cpu = cpu_time_of(getpid()).value()};
    reading.generator_cores = co_await core_busy_times();
    if (target_.process) {
      const auto used = cpu_time_of(*target_.process);
      if (!used) co_return pass_on(used);
      reading.broker_cpu = *used;
    }
    for (CoreId core = 0; core < core_count(); ++core) {
      const auto tallies = co_await workers_.call(core, &Worker::take_tallies);
      reading.tallies.sent.merge(tallies.sent);
      reading.tallies.received.merge(tallies.received);
    }
    co_return reading;
  }

  Result<Report> report_on(const Reading& first, const Reading& last, Ending ending) const {
    const auto flow_of = [&](const Tally& tally, Instant begin) {
      const Instant end = ending == Ending::work_done ? tally.last_answer : last.time;
      return Flow{tally, std::max(end, begin) - begin};
    };
    Report report{.generator_cpu = last.generator_cpu - first.generator_cpu};
    Duration busiest = report.generator_cpu / cpus_;
    for (CoreId core = 0; core < core_count(); ++core) {
      busiest = std::max(busiest, last.generator_cores[core] - first.generator_cores[core]);
    }
    report.generator_utilisation =
        std::min(1.0, in_seconds(busiest) / in_seconds(last.time - first.time));
    if (workload_.sends()) report.sent = flow_of(last.tallies.sent, first.time);
    const Instant arrivals_begin = std::max(first.time, first_due_);
    if (workload_.reads()) report.received = flow_of(last.tallies.received, arrivals_begin);
    if (workload_.watches()) report.visible = flow_of(last.visible, arrivals_begin);
    if (lost_commits_ > 0)
      report.visible->tally.add_errors(lost_commits_, "commits that were lost");
    if (first.broker_cpu && last.broker_cpu) {
      report.broker_cpu = *last.broker_cpu - *first.broker_cpu;
    }

    const Tally& tally = report.main_flow().tally;
    if (tally.counts.messages > 0) return report;
    return fail(std::errc::no_message, "no message was {}{}{}",
                workload_.sends() ? "accepted" : "received", tally.counts.errors > 0 ? "; " : "",
                tally.first_error);
  }

  const Target& target_;
  const Workload& workload_;
  const StartingPoint starting_point_;
  const unsigned cpus_ = usable_cpu_count();
  Watcher watcher_;
  PerCore<Worker> workers_;

  /// No message may arrive before this.
  Instant first_due_;
  std::uint64_t lost_commits_ = 0;
  std::uint64_t settled_ = 0;
  Instant last_advance_;
};

Task<Result<Report>> prepare_and_run(const Target& target, const Workload& workload,
                                     protocol::Connection& broker) {
  auto starting_point = co_await prepare_topic(broker, workload);
  if (!starting_point) co_return pass_on(starting_point);
  Run run(target, workload, std::move(*starting_point), broker);
  co_return co_await run.to_end();
}

}  // namespace

Task<Result<Report>> run_load(Target target, Workload workload) {
  const auto client = co_await protocol::Client::connect(
      target.broker, workload.timeout, workload.security, {.encoding = workload.encoding});
  if (!client) co_return pass_on(client);
  auto report = co_await prepare_and_run(target, workload, (*client)->connection());
  co_await (*client)->close();
  co_return report;
}

}  // namespace ramjet::bench
