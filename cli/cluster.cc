#include "cli/cluster.h"

#include <algorithm>

#include "config/quantity.h"
#include "protocol/bodies/catalog.h"
#include "protocol/messages/nameserver.h"
#include "runtime/condition.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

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

}  // namespace ramjet::cli
