#include "cli/targets.h"

#include <algorithm>
#include <set>

#include "protocol/messages/catalog.h"
#include "protocol/messages/nameserver.h"
#include "protocol/messages/offsets.h"
#include "protocol/names.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

Result<std::vector<Target>> choose_among(std::vector<BrokerData> brokers,
                                         const std::string& cluster_name, Intent intent) {
  std::ranges::sort(brokers, {}, &BrokerData::name);
  std::set<std::string> clusters;
  for (const BrokerData& broker : brokers) clusters.insert(broker.cluster);
  const bool needs_one = intent == Intent::change || intent == Intent::configure;
  if (cluster_name.empty() ? needs_one && clusters.size() > 1 : !clusters.contains(cluster_name)) {
    return fail(Exit::usage, "--cluster must be one of: {}", fmt::join(clusters, ", "));
  }
  std::vector<Target> targets;
  for (const BrokerData& broker : brokers) {
    if (!cluster_name.empty() && broker.cluster != cluster_name) continue;
    if (intent == Intent::change && !broker.addresses.contains(master_id)) {
      return fail(Exit::unreachable, "{} has no master", broker.name);
    }
    for (const auto& [id, address] : broker.addresses) {
      const auto endpoint = Endpoint::parse(address);
      if (!endpoint) return pass_on(endpoint, "the address of " + broker.name);
      targets.push_back({broker.name, broker.cluster, *endpoint});
      if (intent == Intent::read || intent == Intent::change) break;
    }
  }
  if (targets.empty()) return fail(Exit::unreachable, "the name server knows no broker");
  return targets;
}

Task<void> probe(Cluster& cluster, const Target& broker, std::optional<Error>& silence) {
  const auto reply = co_await cluster.exchange(broker.address,
                                               GetMaxOffsetRequest{std::string(auto_create_topic)});
  if (!reply) silence = pass_on(reply, "left out " + broker.name).value();
}

/// What the others can tell matters most just when one is down.
Task<Result<std::vector<Target>>> those_that_answer(Cluster& cluster,
                                                    Result<std::vector<Target>> brokers,
                                                    Intent intent) {
  if (!brokers || brokers->size() == 1 || intent != Intent::read) co_return brokers;
  std::vector<std::optional<Error>> silences(brokers->size());
  Gate probes;
  for (std::size_t i = 0; i < silences.size(); ++i)
    probes.spawn(probe(cluster, (*brokers)[i], silences[i]));
  co_await probes.drain();
  std::vector<Target> answering;
  for (std::size_t i = 0; i < silences.size(); ++i) {
    silences[i] ? cluster.note_gap(*silences[i]) : answering.push_back((*brokers)[i]);
  }
  if (answering.empty()) co_return pass_on(cluster.gaps());
  co_return answering;
}

}  // namespace

Task<Result<std::vector<Target>>> find_brokers(Cluster& cluster, std::string cluster_name,
                                               Intent intent) {
  const auto info = co_await cluster.look_up(GetClusterInfoRequest{}, parse_cluster_info);
  if (!info) co_return pass_on(info);
  std::vector<BrokerData> brokers;
  for (const auto& [name, broker] : info->brokers) brokers.push_back(broker);
  co_return co_await those_that_answer(
      cluster, choose_among(brokers, brokers.empty() ? "" : cluster_name, intent), intent);
}

Task<Result<std::vector<Target>>> find_brokers_with(Cluster& cluster, std::string topic,
                                                    std::string cluster_name, Intent intent) {
  const auto route = co_await cluster.route(std::move(topic));
  if (!route) co_return pass_on(route);
  co_return co_await those_that_answer(cluster, choose_among(route->brokers, cluster_name, intent),
                                       intent);
}

Task<Result<std::vector<Target>>> find_brokers_named(Cluster& cluster, std::string only_broker,
                                                     std::string cluster_name, Intent intent) {
  auto all = co_await find_brokers(cluster, std::move(cluster_name),
                                   only_broker.empty() ? intent : Intent::compare);
  if (!all || only_broker.empty()) co_return all;
  std::erase_if(*all, [&](const Target& broker) { return broker.name != only_broker; });
  if (!all->empty()) co_return all;
  co_return fail(Exit::not_found, "there is no broker {}; see `ramjet cluster status`",
                 only_broker);
}

Flag cluster_flag(std::string& target) {
  return text_flag("--cluster", "NAME", "Only this one; a change needs it if there are several",
                   target);
}

Flag broker_flag(std::string& target) {
  return text_flag("--broker", "NAME", "Only the master and replicas of this name", target);
}

Task<Result<void>> delete_topic(Cluster& cluster, std::vector<Target> brokers, std::string topic) {
  for (const Target& broker : brokers) {
    const auto deleted = co_await cluster.call(broker.address, DeleteTopicRequest{topic});
    if (!deleted) co_return pass_on(deleted);
  }
  // One that is down must not keep the others from forgetting it.
  Result<void> outcome;
  for (const Endpoint& nameserver : cluster.nameservers()) {
    const auto forgotten =
        co_await cluster.call(nameserver, DeleteRouteRequest{topic, brokers.front().cluster});
    if (!forgotten)
      outcome = pass_on(forgotten, "it is deleted, but a name server may route to it");
  }
  co_return outcome;
}

}  // namespace ramjet::cli
