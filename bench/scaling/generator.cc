#include "bench/scaling/generator.h"

#include <nlohmann/json.hpp>

#include "bench/scaling/child.h"

namespace ramjet::bench {
namespace {

/// Throws if the report is not one.
Generator::Outcome outcome_of(const nlohmann::json& report) {
  const nlohmann::json& sent = report.at("sent");
  const nlohmann::json& received = report.at("received");
  const nlohmann::json& flow = received.is_null() ? sent : received;
  return {.messages = flow.at("messages"),
          .per_second = flow.at("per_second"),
          .errors = sent.at("errors").get<std::uint64_t>() +
                    (received.is_null() ? 0 : received.at("errors").get<std::uint64_t>()),
          .p99_microseconds = flow.at("latency_us").at("p99"),
          .cpu_microseconds = report.at("generator_cpu_us_per_message").get<double>() *
                              sent.at("messages").get<double>(),
          .utilisation = report.at("generator_utilisation")};
}

}  // namespace

Result<Generator::Outcome> Generator::run(const Endpoint& broker, const Workload& workload,
                                          Duration duration) const {
  Child::Launch launch{.arguments = {"ramjet"}, .cpus = cpus};
  if (!command.empty()) {
    launch.program = "/bin/sh";
    launch.arguments = {"sh", "-c", fmt::format(R"(exec {} "$@")", command), "sh"};
  }
  launch.arguments.insert(launch.arguments.end(), {"bench", "load", "--json"});
  const auto add = [&](std::string_view flag, const auto& value) {
    launch.arguments.push_back(fmt::format("--{}={}", flag, value));
  };
  add("broker", broker.text());
  add("cores", cores);
  add("duration", fmt::format("{}ms", duration / 1ms));
  add("timeout", fmt::format("{}ms", workload.timeout / 1ms));
  add("encoding", workload.encoding == protocol::Encoding::json ? "json" : "binary");
  add("size", workload.size);
  add("batch", workload.batch);
  add("connections", workload.connections);
  add("window", workload.window);
  add("queues", workload.queues);
  add("consumers", workload.consumers);
  add("groups", workload.groups);

  const auto child = Child::start(std::move(launch));
  if (!child) return pass_on(child);
  // A login may print lines of its own first.
  std::string report = (*child)->read_until("}\n");
  report.erase(0, report.find('{'));
  try {
    Outcome outcome = outcome_of(nlohmann::json::parse(report));
    outcome.report = std::move(report);
    return outcome;
  } catch (const nlohmann::json::exception&) {
    return fail(std::errc::no_message, "the load generator ended without a report");
  }
}

}  // namespace ramjet::bench
