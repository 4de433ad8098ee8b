#include "cli/cluster_job.h"

#include <csignal>
#include <cstdlib>

#include "config/load.h"
#include "config/value.h"
#include "protocol/names.h"
#include "runtime/runtime.h"

namespace ramjet::cli {
namespace {

Result<std::vector<Endpoint>> default_nameservers() {
  const char* variable = std::getenv(config::nameservers_variable);
  auto endpoints = config::parse_endpoints(variable == nullptr ? "" : variable);
  if (!endpoints) {
    return fail(Exit::usage, "{}: {}", config::nameservers_variable, endpoints.error().message);
  }
  if (endpoints->empty()) endpoints->push_back(nameserver::Options().listen);
  return endpoints;
}

Task<Result<void>> run_and_close(ClusterJob& job) {
  Cluster cluster(job.options);
  const auto outcome = co_await job.run(cluster);
  co_await cluster.close();
  co_return cluster.gaps() ? outcome : cluster.gaps();
}

Result<void> run_job(ClusterJob& job) {
  if (job.options.nameservers.empty()) {
    const auto nameservers = default_nameservers();
    if (!nameservers) return pass_on(nameservers);
    job.options.nameservers = *nameservers;
  }
  const auto security = job.security_flags.resolve();
  if (!security) return pass_on(security);
  job.options.security = *security;
  // A few requests gain nothing from io_uring, and epoll works everywhere without a warning.
  const auto runtime = Runtime::create({.cores = 1, .engine = Engine::epoll, .pin = false});
  if (!runtime) return pass_on(runtime);
  std::signal(SIGPIPE, SIG_DFL);  // So that `| head` ends it quietly, as it does other tools.
  return (*runtime)->run(run_and_close(job));
}

}  // namespace

Command cluster_job_command(std::shared_ptr<ClusterJob> job, Command command) {
  ClusterOptions& options = job->options;
  const config::Value timeout = config::duration(options.timeout, 1ms, 1h);
  command.flags.insert(
      command.flags.end(),
      {{.names = "-n,--nameserver",
        .value_name = "ADDR",
        .help = fmt::format("HOST:PORT, or several with commas; default: ${}, or {}",
                            config::nameservers_variable, nameserver::Options().listen.text()),
        .accept = [&options](std::string_view text) -> Result<void> {
          const auto accepted = config::addresses(options.nameservers).set(text);
          if (accepted && options.nameservers.empty()) return fail(Exit::usage, "it is empty");
          return accepted;
        }},
       {"--timeout", "TIME", "How long to wait for each answer", timeout.text(), timeout.set},
       switch_flag("--json", "Print JSON, one object a line", options.json)});
  job->security_flags.add_to(command.flags);
  command.run = [job] { return run_job(*job); };
  return command;
}

Flag topic_argument(std::string& target) {
  return required(
      checked(protocol::check_topic_name, text_flag("TOPIC", "", "The topic's name", target)));
}

Flag group_argument(std::string& target) {
  return required(checked(protocol::check_group_name,
                          text_flag("GROUP", "", "The consumer group's name", target)));
}

}  // namespace ramjet::cli
