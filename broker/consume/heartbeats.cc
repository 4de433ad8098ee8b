#include "broker/consume/heartbeats.h"

#include <set>

#include "protocol/names.h"
#include "protocol/text.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

thread_local log::Throttle group_warnings;

/// Its filters are compiled in one turn of the core.
Result<void> check_sql_size(const protocol::Heartbeat& heartbeat) {
  constexpr std::size_t max_sql_bytes = 256_KiB;
  std::size_t bytes = 0;
  for (const protocol::ConsumerData& consumer : heartbeat.consumers) {
    for (const protocol::Subscription& subscription : consumer.subscriptions) {
      if (subscription.expression_type == "SQL92") bytes += subscription.expression.size();
    }
  }
  if (bytes <= max_sql_bytes) return {};
  return fail(protocol::ResponseCode::subscription_parse_failed,
              "a client's SQL92 expressions may take {} KiB in all", max_sql_bytes / 1_KiB);
}

}  // namespace

void Heartbeats::register_with(protocol::Router& router) {
  router.add<protocol::HeartbeatRequest>(*this);
  router.add<protocol::UnregisterClientRequest>(*this);
  router.add<protocol::GetConsumerListRequest>(*this);
  router.add<protocol::CheckClientConfigRequest>(*this);
  router.on_close([this](protocol::ConnectionId closed) {
    if (joined_.erase(closed.serial) == 0) return;
    post_to(catalog_core, [this, closed] {
      members_.leave_all(closed);
      producers_.leave_all(closed);
    });
  });
}

Task<Result<void>> Heartbeats::handle(const protocol::Caller& caller,
                                      protocol::HeartbeatRequest request) {
  const auto heartbeat = protocol::parse_heartbeat(request.body);
  if (!heartbeat) co_return pass_on(heartbeat);
  if (auto bounded = check_sql_size(*heartbeat); !bounded) co_return bounded;
  const protocol::Connection& connection = caller.connection();
  const std::string address = connection.client().endpoint().text();

  if (connection.is_open()) {
    joined_.insert(connection.id().serial);
    co_await call_on(catalog_core, producers_, &Producers::beat, connection.id(),
                     Producers::Client{heartbeat->client_id, heartbeat->producer_groups, address,
                                       caller.language(), caller.version(), caller.clearance()});
  }
  for (const protocol::ConsumerData& consumer : heartbeat->consumers) {
    // One bad group must not cost a client its others.
    if (!co_await prepare_group(consumer.group)) continue;
    // Its closing has been announced, and would not be again.
    if (!connection.is_open()) break;

    Member member = member_from(heartbeat->client_id, consumer, filters_);
    member.language = caller.language();
    member.version = caller.version();
    member.address = address;
    if (heartbeat->without_subscriptions) {
      const Member* known = members_.view().member_for(consumer.group, connection.id(), "");
      if (known != nullptr) member.subscriptions = known->subscriptions;
    }
    co_await call_on(catalog_core, members_, &Members::beat, connection.id(), consumer.group,
                     std::move(member));
  }
  co_return {};
}

Task<Result<void>> Heartbeats::handle(const protocol::Caller& caller,
                                      protocol::UnregisterClientRequest request) {
  if (!request.producer_group.empty()) {
    co_await call_on(catalog_core, producers_, &Producers::leave, caller.connection().id(),
                     std::move(request.producer_group));
  }
  if (request.consumer_group.empty()) co_return {};
  co_await call_on(catalog_core, members_, &Members::leave, caller.connection().id(),
                   std::move(request.consumer_group));
  co_return {};
}

/// A client that has reconnected may still have its old connection. Listed twice, it would leave a
/// share of the queues to nobody.
Result<protocol::BodyResponse> Heartbeats::handle(const protocol::GetConsumerListRequest& request) {
  const MemberView::Group* members = members_.view().find_group(request.group);
  if (members == nullptr) {
    return fail(protocol::ResponseCode::system_error, "group {} has no consumer online",
                protocol::excerpt(request.group));
  }
  std::set<std::string> ids;
  for (const auto& [connection, member] : *members) ids.insert(member->client_id);
  return protocol::BodyResponse{to_json(protocol::ConsumerList{{ids.begin(), ids.end()}})};
}

Result<void> Heartbeats::handle(const protocol::CheckClientConfigRequest& request) {
  const auto config = protocol::parse_client_config(request.body);
  if (!config) return pass_on(config);
  const auto filter =
      filters_.compile(config->subscription.expression_type, config->subscription.expression);
  if (!filter) return pass_on(filter);
  return {};
}

/// Yields whether the group exists.
Task<bool> Heartbeats::prepare_group(std::string name) {
  auto prepared = co_await catalog_.ensure_group(name);
  const protocol::GroupConfig* group = catalog_.view().find_group(name);
  const bool exists = group != nullptr;
  if (exists && group->retry_queues > 0 && standing_.is_master()) {
    prepared = co_await catalog_.ensure_topic({.name = protocol::retry_topic(name),
                                               .read_queues = group->retry_queues,
                                               .write_queues = group->retry_queues});
  }
  if (!prepared) group_warnings.warn("in a heartbeat: {}", prepared.error().message);
  co_return exists;
}

}  // namespace ramjet::broker
