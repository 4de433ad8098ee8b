#include "nameserver/registrar.h"

#include <algorithm>

#include "protocol/bodies/registration.h"
#include "protocol/record.h"
#include "runtime/blocking.h"

namespace ramjet::nameserver {
namespace {

using protocol::ResponseCode;

constexpr std::chrono::milliseconds longest_timeout = 24h;

Result<protocol::TopicTable> topics_in(const protocol::RegisterBrokerRequest& request) {
  if (request.body_crc != 0 &&
      static_cast<std::uint32_t>(request.body_crc) != protocol::masked_crc(request.body)) {
    return fail(ResponseCode::system_error, "the registration does not match its bodyCrc32");
  }
  if (request.body.empty()) return protocol::TopicTable{};
  return protocol::parse_registration(request.body, request.compressed);
}

}  // namespace

Registrar::Registrar(protocol::Server& server, RouteTable& routes, const Settings& settings,
                     Duration default_timeout)
    : server_(server), routes_(routes), settings_(settings), default_timeout_(default_timeout) {
  protocol::Router& router = server.router(0);
  router.add(protocol::RegisterBrokerRequest::code, *this);
  router.add<protocol::UnregisterBrokerRequest>(*this);
  router.add<protocol::BrokerHeartbeatRequest>(*this);
  router.add<protocol::QueryDataVersionRequest>(*this);
  router.add<protocol::RegisterTopicRequest>(*this);
  router.add<protocol::DeleteRouteRequest>(*this);
  router.add<protocol::WipeWritePermissionRequest>(*this);
  router.add<protocol::AddWritePermissionRequest>(*this);
  router.on_close([this](protocol::ConnectionId id) { routes_.remove_brokers_of(id); });
}

std::optional<Task<void>> Registrar::serve(protocol::Caller caller, const protocol::Frame& frame) {
  auto request = protocol::decode<protocol::RegisterBrokerRequest>(frame);
  if (request) return answer_registration(std::move(caller), std::move(*request));
  caller.refuse(request.error());
  return std::nullopt;
}

Task<void> Registrar::answer_registration(protocol::Caller caller,
                                          protocol::RegisterBrokerRequest request) {
  const auto turn = co_await parsing_.acquire();
  // Off the core, which a broker in this process may share.
  const auto table = co_await run_blocking([&request] { return topics_in(request); });
  if (!table) co_return caller.refuse(table.error());
  if (!caller.connection().is_open()) {
    co_return caller.refuse({ResponseCode::service_not_available, "the connection is closing"});
  }
  const auto response = admit(std::move(request), *table, caller.connection().id());
  response ? caller.reply(*response) : caller.refuse(response.error());
}

Result<protocol::RegisterBrokerResponse> Registrar::admit(protocol::RegisterBrokerRequest request,
                                                          const protocol::TopicTable& table,
                                                          protocol::ConnectionId connection) {
  Announcement broker{.cluster = std::move(request.cluster),
                      .name = std::move(request.broker_name),
                      .id = request.broker_id,
                      .address = std::move(request.broker_address),
                      .ha_address = std::move(request.ha_address),
                      .zone = std::move(request.zone),
                      .enable_acting_master = request.enable_acting_master,
                      .timeout = default_timeout_,
                      .connection = connection};
  if (const auto timeout_ms = request.heartbeat_timeout_ms) {
    broker.timeout = std::clamp(std::chrono::milliseconds(*timeout_ms), 0ms, longest_timeout);
  }
  const auto master = routes_.register_broker(std::move(broker), table, now());
  if (!master) return pass_on(master);
  arm_expiry_timer();

  protocol::RegisterBrokerResponse response;
  if (*master != nullptr) {
    response.master_address = (*master)->address;
    response.master_ha_address = (*master)->ha_address;
  }
  if (const Settings::Space* order_topics = settings_.find(order_topic_space)) {
    response.body = to_json(protocol::KeyValues{*order_topics});
  }
  return response;
}

void Registrar::expire_silent_brokers() {
  // A broker that was only paused learns from the close that it must register again.
  for (const protocol::ConnectionId id : routes_.expire(now())) {
    server_.post(id, [](protocol::Connection& connection) { connection.abort(); });
  }
  arm_expiry_timer();
}

void Registrar::arm_expiry_timer() {
  if (const auto deadline = routes_.next_expiry()) expiry_timer_.arm_at(*deadline);
}

Result<void> Registrar::handle(const protocol::UnregisterBrokerRequest& request) {
  routes_.unregister_broker(request.broker_name, request.broker_address);
  return {};
}

Result<void> Registrar::handle(const protocol::BrokerHeartbeatRequest& request) {
  routes_.renew(request.cluster, request.broker_address, now());
  return {};
}

Result<protocol::QueryDataVersionResponse> Registrar::handle(
    const protocol::QueryDataVersionRequest& request) {
  const auto theirs = protocol::parse_data_version(request.body);
  if (!theirs) return pass_on(theirs);
  const auto ours = routes_.renew(request.cluster, request.broker_address, now());
  return protocol::QueryDataVersionResponse{.changed = ours != *theirs,
                                            .body = ours ? to_json(*ours) : ""};
}

Result<void> Registrar::handle(const protocol::RegisterTopicRequest& request) {
  const auto route = protocol::parse_route(request.body);
  if (!route) return pass_on(route);
  return routes_.register_topic(request.topic, route->queues);
}

Result<void> Registrar::handle(const protocol::DeleteRouteRequest& request) {
  routes_.delete_topic(request.topic, request.cluster);
  return {};
}

Result<protocol::WipeWritePermissionResponse> Registrar::handle(
    const protocol::WipeWritePermissionRequest& request) {
  const std::size_t count = routes_.set_writable(request.broker_name, false);
  return protocol::WipeWritePermissionResponse{static_cast<std::int32_t>(count)};
}

Result<protocol::AddWritePermissionResponse> Registrar::handle(
    const protocol::AddWritePermissionRequest& request) {
  const std::size_t count = routes_.set_writable(request.broker_name, true);
  return protocol::AddWritePermissionResponse{static_cast<std::int32_t>(count)};
}

}  // namespace ramjet::nameserver
