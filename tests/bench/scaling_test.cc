#include <doctest/doctest.h>
#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "bench/scaling/placement.h"
#include "bench/scaling/step.h"
#include "runtime/cpus.h"
#include "tests/bench/commands.h"
#include "tests/support/machine.h"
#include "tests/support/ports.h"

namespace ramjet::test {
namespace {

using Cpus = std::vector<unsigned>;

TEST_CASE("the generator gets whole physical cores, and the broker the others") {
  const bench::Placement placement = bench::place({{0, 4}, {1, 5}, {2, 6}, {3, 7}}, 3);
  CHECK(placement.broker == Cpus{0, 1, 4, 5});
  CHECK(placement.generator == Cpus{2, 3, 6, 7});
  CHECK(bench::place({{0, 1}}, 1).broker.empty());
}

TEST_CASE("the bottleneck is each saturated stage, or else a wait, or else the window") {
  bench::Step step{.stages = {{.title = "cpus", .utilisation = 0.9},
                              {.title = "core", .utilisation = 0.95},
                              {.title = "disk", .utilisation = 1, .is_a_wait = true}}};
  CHECK(step.bottleneck() == "core, cpus");
  step.stages[0].utilisation = step.stages[1].utilisation = 0.5;
  CHECK(step.bottleneck() == "disk");
  step.stages[2].utilisation = 0.6;
  CHECK(step.bottleneck() == "--window; next, disk");
}

/// The path of a program that is built beside this one.
std::string built_program(const std::string& name) {
  return std::filesystem::canonical("/proc/self/exe").replace_filename(name);
}

struct Scaling {
  Launch launch(const std::string& flags) const {
    Launch scaling =
        command("bench scaling --window 4 --connections 4 --queues 16 --consumers 2 " + flags);
    scaling.directory = directory.path();
    return scaling;
  }

  ScratchDirectory directory;
};

TEST_CASE_FIXTURE(Scaling,
                  "scaling measures each trial and number of cores, and leaves only its chart") {
  const Json steps =
      json_from(run_program(launch("--max-cores 2 --json --warmup 0s --duration 200ms")))
          .at("steps");
  REQUIRE(steps.size() == 8);
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Json& step = steps[index];
    CAPTURE(step.dump());
    CHECK(step.at("trial") == std::array{"cached", "direct", "discarded", "fanout"}[index / 2]);
    CHECK(step.at("cores") == index % 2 + 1);
    const int sent = step.at("sent").at("messages");
    CHECK(sent > 0);
    CHECK((index < 6 ? step.at("received").is_null()
                     : step.at("received").at("messages") == 4 * sent));
    CHECK(step.at("broker_cpu_us_per_message") > 0);
    CHECK(step.at("writer_utilisation") > 0);
    for (const char* stage : {"generator", "cpus", "busiest_core", "writer"}) {
      CHECK(step.at("stages").at(stage).at("utilisation") > 0);
    }
  }

  const std::string chart = contents_of(directory / "scaling.svg");
  CHECK(chart.starts_with("<svg "));
  CHECK(chart.ends_with("</svg>\n"));
  // Each step is a point in each of three panels.
  CHECK(std::vector<std::string>(absl::StrSplit(chart, "<circle ")).size() == 1 + 3 * 8);
  std::filesystem::remove(directory / "scaling.svg");
  CHECK(std::filesystem::is_empty(directory.path()));
}

TEST_CASE_FIXTURE(Scaling, "no thread of the broker may run on the generator's CPUs") {
  if (bench::physical_cores().size() < 2) {
    MESSAGE("not tried: it takes two physical cores");
    return;
  }
  Process scaling(launch("--max-cores 1 --generator-cores 1 --size 16 --warmup 1h"));
  scaling.wait_for_errors("/s");

  std::vector<cpu_set_t> masks;
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", scaling.id()));
  for (pid_t child = 0; children >> child;) {
    cpu_set_t& all = masks.emplace_back();
    for (const auto& thread :
         std::filesystem::directory_iterator(fmt::format("/proc/{}/task", child))) {
      cpu_set_t mask{};
      sched_getaffinity(std::stoi(thread.path().filename()), sizeof mask, &mask);
      CPU_OR(&all, &all, &mask);
    }
  }
  REQUIRE(masks.size() == 2);
  for (const cpu_set_t& mask : masks) REQUIRE(CPU_COUNT(&mask) > 0);
  CPU_AND(&masks[0], &masks[0], &masks[1]);
  CHECK(CPU_COUNT(&masks[0]) == 0);
  scaling.stop(SIGINT);
}

TEST_CASE_FIXTURE(Scaling, "a command can stand for the generator's machine") {
  // Like ssh, it hands its words to another shell.
  std::ofstream(directory / "remote") << "echo Welcome; echo \"$*\" >>called; exec sh -c \"$*\"\n";
  Launch scaling = launch(
      "--max-cores 1 --trial cached --listen 127.0.0.2 --warmup 100ms --duration 200ms "
      "--generator");
  scaling.arguments.push_back("sh remote " + built_program("ramjet"));
  const Finished finished = run_program(scaling);
  REQUIRE_MESSAGE(finished.status == 0, finished.errors);
  CHECK(contains(finished.output, "\ncached "));
  std::string called;
  std::getline(std::ifstream(directory / "called"), called);
  CHECK(contains(called, "bench load --json --broker=127.0.0.2:"));

  scaling.arguments.back() = "false";
  check_failure(run_program(scaling), 1, "the load generator ended without a report");
}

TEST_CASE_FIXTURE(Scaling, "scaling that ends early says why, and removes its store") {
  check_failure(run_program(launch("--set store.flush=never")), 1, "store.flush");
  check_failure(run_program(launch("--dir missing")), 1, "cannot make a store in missing");
  check_failure(run_program(launch("--trial all")), 2, "fanout");

  Process scaling(launch("--size 16 --duration 1h"));
  scaling.wait_for_errors("/s");
  CHECK(scaling.stop(SIGINT) == 1);
  CHECK(contains(scaling.errors(), "interrupted"));
  CHECK(std::filesystem::is_empty(directory.path()));
}

TEST_CASE_FIXTURE(Scaling, "a trial that fails does not cost the others their results") {
  const Finished finished =
      run_program(launch("--max-cores 1 --trial direct --trial discarded --json --warmup 0s "
                         "--duration 100ms --set store.segment_size=67108865"));
  CHECK(finished.status == 1);
  CHECK(contains(finished.errors, "a multiple of 4096"));
  CHECK(Json::parse(finished.output).at("steps").at(0).at("trial") == "discarded");
}

TEST_CASE_FIXTURE(Scaling, "a sink takes no store that exists, and joins no cluster") {
  check_failure(run_program(command("bench sink --set store.dir=" + directory.path())), 2,
                "does not exist yet");
  check_failure(
      run_program(command(fmt::format("bench sink --set store.dir={} --set broker.nameservers={}",
                                      directory / "new", loopback(free_port())))),
      2, "no name server");
  CHECK(std::filesystem::is_empty(directory.path()));
}

TEST_CASE_FIXTURE(Scaling, "the floor appends each body that it acknowledges") {
  const std::uint16_t port = free_port();
  Process floor(
      {.arguments = {std::to_string(port), directory / "log"}, .program = built_program("floor")});
  floor.wait_for_output("is ready");
  const Json report = json_from(run_program(
      command("bench load --json --size 100 --messages 500 --broker " + loopback(port))));
  CHECK(report.at("sent").at("messages") == 500);

  std::ifstream log(directory / "log");
  int records = 0;
  for (std::array<char, 108> record{}; log.read(record.data(), record.size()) && record[3] == 100;)
    ++records;
  CHECK(records == 500);
}

}  // namespace
}  // namespace ramjet::test
