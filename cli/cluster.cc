#include "cli/cluster.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "config/load.h"
#include "config/value.h"
#include "protocol/bodies/catalog.h"
#include "protocol/messages/nameserver.h"
#include "protocol/names.h"
#include "runtime/runtime.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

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

Result<Placement> placement_of(const QueueData& queues, const BrokerData& broker) {
  const auto& [id, address] = *broker.addresses.begin();
  const auto endpoint = Endpoint::parse(address);
  if (!endpoint) return pass_on(endpoint, "the address of " + broker.name);
  const auto count_if_allowed = [&](std::int32_t count, std::int32_t bit) {
    constexpr std::int32_t most = 65536;
    return (queues.permission & bit) != 0 ? std::clamp(count, 0, most) : 0;
  };
  return Placement{.broker = broker.name,
                   .master = id == master_id ? std::optional(*endpoint) : std::nullopt,
                   .reader = *endpoint,
                   .readable_queues = count_if_allowed(queues.read_queues, permission::read),
                   .writable_queues = count_if_allowed(queues.write_queues, permission::write)};
}

}  // namespace

Task<Result<Route>> Cluster::route(std::string topic) {
  auto found = co_await look_up(GetRouteRequest{.topic = topic}, parse_route);
  if (!found && found.error().code == ResponseCode::topic_not_exist) {
    co_return fail(Exit::not_found, "there is no topic {}; see `ramjet topic list`", topic);
  }
  if (found) std::ranges::sort(found->queues, {}, &QueueData::broker_name);
  co_return found;
}

Task<Result<std::vector<Placement>>> Cluster::placements(std::string topic) {
  const auto found = co_await route(std::move(topic));
  if (!found) co_return pass_on(found);
  std::vector<Placement> all;
  for (const QueueData& queues : found->queues) {
    const auto broker = std::ranges::find(found->brokers, queues.broker_name, &BrokerData::name);
    if (broker == found->brokers.end() || broker->addresses.empty()) continue;
    const auto placement = placement_of(queues, *broker);
    if (!placement) co_return pass_on(placement);
    all.push_back(*placement);
  }
  co_return all;
}

Task<Result<void>> Cluster::await_route(std::string topic, std::size_t brokers) {
  for (const Instant deadline = now() + options_.timeout; now() < deadline;) {
    const auto found = co_await route(topic);
    if (found && found->queues.size() >= brokers) co_return Result<void>();
    if (!found && exit_for(found.error()) != Exit::not_found) co_return pass_on(found);
    co_await sleep_for(20ms);
  }
  co_return fail(Exit::failure,
                 "topic {} was created, but after {} the name server still has no route to it",
                 topic, config::duration_text(options_.timeout));
}

void Cluster::note_gap(const Error& cause) {
  gaps_ = fail(Exit::unreachable, "{}{}", gaps_ ? "" : gaps_.error().message + "; ", cause.message);
}

Task<void> Cluster::close() {
  const auto permit = co_await changing_clients_.acquire();
  closed_ = true;
  for (const auto& [address, client] : clients_) co_await client->close();
}

Failure Cluster::refusal(const Endpoint& peer, const Reply& reply) {
  const std::string remark(reply.frame().header.remark);
  std::string_view advice;
  if (remark.ends_with("is not signed") || remark.ends_with("has another secret")) {
    advice = "; check --user, and --secret-file or else RAMJET_SECRET";
  } else if (remark.ends_with("\"Group:TOOLS_CONSUMER\"")) {
    advice = ", as which commands read; `message consume` takes --group";
  }
  return fail(reply.code(), "{} answered with code {}: {}{}", peer.text(),
              reply.frame().header.code, remark, advice);
}

Failure Cluster::silence(const Error& cause) const {
  const bool may_want_tls = cause.code == std::errc::connection_reset && !options_.security.tls;
  return fail(Exit::unreachable, "{}{}", cause.message,
              may_want_tls ? " (if it takes only TLS, add --tls)" : "");
}

Task<Result<Connection*>> Cluster::connection_to(Endpoint peer) {
  const auto permit = co_await changing_clients_.acquire();
  if (closed_) co_return fail(std::errc::operation_canceled, "the command is ending");
  const std::string address = peer.text();
  if (const auto known = clients_.find(address); known != clients_.end()) {
    if (known->second->connection().is_open()) co_return &known->second->connection();
    co_await known->second->close();
    clients_.erase(known);
  }
  auto client = co_await Client::connect(std::move(peer), options_.timeout, options_.security);
  if (!client && client.error().code == std::errc::protocol_error) {
    co_return fail(std::errc::protocol_error,
                   "{} (see --tls-authority; the certificate must name that host)",
                   client.error().message);
  }
  if (!client) co_return pass_on(client);
  co_return &(clients_[address] = std::move(*client))->connection();
}

Command cluster_command(std::shared_ptr<ClusterJob> job, Command command) {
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
  return required(checked(check_topic_name, text_flag("TOPIC", "", "The topic's name", target)));
}

Flag group_argument(std::string& target) {
  return required(
      checked(check_group_name, text_flag("GROUP", "", "The consumer group's name", target)));
}

Flag checked(Result<void> (*check)(std::string_view), Flag flag) {
  flag.accept = [check, accept = flag.accept](std::string_view text) {
    return check(text).and_then([&] { return accept(text); });
  };
  return flag;
}

}  // namespace ramjet::cli
