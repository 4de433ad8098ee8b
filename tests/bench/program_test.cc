#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "protocol/messages/pull.h"
#include "protocol/messages/send.h"
#include "protocol/record.h"
#include "runtime/clock.h"
#include "runtime/endpoint.h"
#include "tests/bench/commands.h"
#include "tests/support/blocking_client.h"
#include "tests/support/machine.h"
#include "tests/support/ports.h"
#include "tests/support/process.h"

namespace ramjet::test {
namespace {

struct Broker {
  Broker() { process.wait_for_output("is ready"); }

  Launch load(std::string_view flags) const {
    return command(fmt::format("bench load --broker {} {}", address, flags));
  }
  Json measure(const std::string& flags) const {
    return json_from(run_program(load("--json " + flags)));
  }

  ScratchDirectory directory;
  std::string address = loopback(free_port());
  Process process{
      command(fmt::format("broker --set runtime.cores=2 --set broker.listen={} --set store.dir={}",
                          address, directory / "store"))};
};

void check_flow(const Json& flow, int messages) {
  CAPTURE(flow.dump());
  CHECK(flow.at("messages") == messages);
  CHECK(flow.at("errors") == 0);
  CHECK(flow.at("first_error").is_null());
  CHECK(flow.at("per_second").get<double>() * flow.at("seconds").get<double>() ==
        doctest::Approx(messages));
}

void check_latency(const Json& flow) {
  double below = 0;
  for (const char* key : {"p50", "p90", "p99", "p999", "max"}) {
    const double latency = flow.at("latency_us").at(key);
    CHECK(latency > 0);
    CHECK(latency >= std::exchange(below, latency));
  }
}

TEST_CASE_FIXTURE(Broker, "each message is counted once when sent, and once when received") {
  for (const char* shape : {"--consumers 1", "--consumers 3 --encoding binary --batch 6 --size 16",
                            "--consumers 5 --cores 3 --connections 7 --queues 21 --window 2",
                            "--consumers 2 --rate 6000 --batch 2"}) {
    CAPTURE(shape);
    const Json report = measure(fmt::format("--messages 600 {}", shape));
    for (const char* way : {"sent", "received"}) {
      check_flow(report.at(way), 600);
      check_latency(report.at(way));
      CHECK(report.at(way).at("seconds") <= report.at("seconds"));
    }
  }

  const Json backlog = measure("--connections 0 --consumers 4 --queues 99");
  CHECK(backlog.at("sent").is_null());
  check_flow(backlog.at("received"), 2400);
  CHECK(backlog.at("received").at("latency_us").is_null());
  check_flow(measure("--messages 5 --consumers 1 --queues 21 --from start").at("received"), 2405);
}

TEST_CASE_FIXTURE(Broker, "each group receives every message") {
  const Json report = measure("--messages 600 --consumers 2 --groups 3 --cores 4 --verify");
  check_flow(report.at("sent"), 600);
  check_flow(report.at("received"), 1800);
}

TEST_CASE_FIXTURE(Broker, "--verify passes what was sent, and names a message that is not") {
  measure("--messages 300 --size 100 --batch 3");
  const std::string read = "--connections 0 --consumers 2 --group readers --verify";
  check_flow(measure(read + " --size 100").at("received"), 300);
  check_failure(run_program(load(read + " --size 101")), 1, "the message at offset 0 of queue");
}

TEST_CASE_FIXTURE(Broker, "--verify notices a message that comes twice") {
  measure("--messages 1 --queues 1 --consumers 1");
  Process generator(
      load("--verify --queues 1 --consumers 1 --connections 1 --rate 10 --duration 5s"));
  BlockingClient client(Endpoint::parse(address)->port);
  namespace flag = protocol::pull_flag;
  const auto pulled =
      client.exchange(protocol::PullRequest{.group = "copiers",
                                            .topic = "RamjetBench",
                                            .queue_offset = 1,
                                            .max_messages = 1,
                                            .sys_flag = flag::may_suspend | flag::has_subscription,
                                            .suspend_timeout_ms = 60'000,
                                            .subscription = "*"});
  const auto record = protocol::parse_record(pulled.frame().body);
  REQUIRE(record);
  BlockingClient::require_success(
      client.exchange(protocol::SendRequest{.topic = "RamjetBench",
                                            .queue_id = 0,
                                            .properties = record->properties,
                                            .body = record->body}));
  check_failure(generator.finish(), 1, "exactly once");
}

TEST_CASE_FIXTURE(Broker, "a report has the broker's CPU time only if its process is named") {
  const Json unnamed = measure("--messages 100");
  CHECK(unnamed.at("received").is_null());
  CHECK(unnamed.at("generator_cpu_us_per_message") > 0);
  CHECK(unnamed.at("broker_cpu_us_per_message").is_null());

  const std::string named = fmt::format("--messages 1000 --broker-pid {}", process.id());
  CHECK(measure(named).at("broker_cpu_us_per_message") > 0);
  const std::string table = run_program(load(named)).output;
  CHECK(contains(table, " 1,000 "));
  CHECK(contains(table, "CPU per message: broker "));

  check_failure(run_program(load("--broker-pid 2000000000")), 1, "no process 2000000000");
}

TEST_CASE_FIXTURE(Broker, "at a fixed rate, latency counts from when a send was due") {
  // All are due within a microsecond, so the last one waits for the whole run.
  const Json sent =
      measure("--rate 1000000000 --messages 200 --connections 1 --window 1").at("sent");
  CHECK(sent.at("latency_us").at("max") >= sent.at("seconds").get<double>() * 1e6 - 1);
}

TEST_CASE_FIXTURE(Broker, "the warm-up is sent and not counted") {
  const Json report = measure("--warmup 1s --duration 1s --rate 200");
  const Json stored = measure("--connections 0 --consumers 1");
  CHECK(report.at("sent").at("messages") < stored.at("received").at("messages"));
  CHECK(stored.at("received").at("messages") <= 400);

  check_failure(run_program(load("--warmup 1h --messages 1")), 1, "within its warm-up");
}

TEST_CASE_FIXTURE(Broker, "timers and commits are counted when they arrive, read or watched") {
  for (const std::string kind : {"--watch", "--transactions", "--transactions --encoding binary",
                                 "--watch --delay 50ms --spread 50ms --encoding binary"}) {
    CAPTURE(kind);
    const Json report = measure("--messages 300 --consumers 2 --cores 2 " + kind);
    for (const char* way : {"sent", "received", "visible"}) check_flow(report.at(way), 300);
    check_latency(report.at("received"));
  }
  CHECK(measure("--messages 1").at("visible").is_null());
}

TEST_CASE_FIXTURE(Broker, "a timer's receipt counts from its due time, and the wait is no stall") {
  measure("--messages 1 --consumers 1");
  const std::int64_t due_ms = wall_time_ms() + 2500;
  const Json report =
      measure(fmt::format("--messages 50 --consumers 1 --watch --timeout 2s --due-at {}", due_ms));
  const auto since_due_ms = static_cast<double>(wall_time_ms() + 1 - due_ms);
  check_flow(report.at("visible"), 50);
  CHECK(report.at("visible").at("seconds") <= since_due_ms / 1000);
  CHECK(report.at("received").at("latency_us").at("max") <= since_due_ms * 1000);
}

TEST_CASE_FIXTURE(Broker, "a message that appears before any timer is due is an error") {
  measure("--messages 1");
  Process generator(load("--json --watch --delay 1h --rate 100 --duration 1h"));
  generator.wait_for_errors("/s");
  measure("--messages 3");
  // Two more lines of progress take in a whole look at the queues.
  const auto lines = [&] { return std::ranges::count(generator.errors(), '\n'); };
  generator.wait_until("progress", [&, before = lines()] { return lines() >= before + 2; });
  REQUIRE(generator.stop(SIGINT) == 0);
  const Json visible = Json::parse(generator.output()).at("visible");
  CHECK(visible.at("errors") == 3);
  CHECK(contains(visible.at("first_error").get<std::string>(), "early"));
}

TEST_CASE_FIXTURE(Broker, "refused sends are not throughput, and the broker's remark is shown") {
  const Finished finished = run_program(load("--size 5MiB --window 1 --messages 2"));
  check_failure(finished, 1, "no message was accepted; code 13: ");
}

TEST_CASE_FIXTURE(Broker, "reading needs a topic with messages in it") {
  const Launch read = load("--connections 0 --consumers 1");
  check_failure(run_program(read), 4, "cannot use the topic RamjetBench");
  run_program(load("--size 5MiB --window 1 --messages 1"));
  check_failure(run_program(read), 1, "no messages to read");
}

TEST_CASE_FIXTURE(Broker, "a run that is cut short says why, or what it measured") {
  // Creating the topic waits for the disk, which the short timeout is not meant for.
  measure("--messages 1 --consumers 1");
  Process generator(load("--json --rate 100 --consumers 1 --duration 1h --timeout 3s"));
  generator.wait_for_errors("/s");

  SUBCASE("by an interrupt") {
    generator.signal(SIGINT);
    CHECK(json_from(generator.finish()).at("sent").at("messages") > 0);
  }
  SUBCASE("by the broker's death") {
    process.signal(SIGKILL);
    check_failure(generator.finish(), 3, "lost the connection with the broker at " + address);
  }
  SUBCASE("by the broker's silence") {
    process.signal(SIGSTOP);
    check_failure(generator.finish(), 3, "stalled for 3.00 s");
  }
}

TEST_CASE("a load that cannot run is refused, with the cause") {
  const std::string load = "bench load --broker " + loopback(free_port());
  check_failure(run_program(command(load)), 3, "cannot connect to");
  for (const auto& [flags, cause] :
       {std::pair{"--connections 0", "add --consumers"},
        {"--connections 0 --consumers 1 --rate 5", "--connections 0 makes none"},
        {"--consumers 17", "each consumer needs a queue"},
        {"--groups 2", "--groups needs --consumers"},
        {"--consumers 1 --groups 2 --pop 1s", "only one group"},
        {"--from start", "--from needs --consumers"},
        {"--connections 0 --consumers 1 --watch", "--connections 0 makes none"},
        {"--delay 1s --transactions", "choose one of"},
        {"--delay 1s --batch 2", "holds no timers"},
        {"--spread 1s", "--spread needs"},
        {"--delay 1000000h", "a year at most"},
        {"--duration 0", "--duration must be more than 0"},
        {"--warmup 1000000h", "a year at most"},
        {"--size 15", "--size"},
        {"--size 1MiB --batch 16", "more than one 16MiB request"},
        {"--size 4MiB --window 1000", "would be in flight"},
        {"--encoding xml", "json or binary"},
        {"--topic ../up", "topic"}}) {
    check_failure(run_program(command(fmt::format("{} {}", load, flags))), 2, cause);
  }
}

}  // namespace
}  // namespace ramjet::test
