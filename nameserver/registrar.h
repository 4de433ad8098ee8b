#pragma once

#include <optional>

#include "nameserver/route_table.h"
#include "nameserver/settings.h"
#include "protocol/messages/nameserver.h"
#include "protocol/server.h"
#include "runtime/semaphore.h"
#include "runtime/timer.h"

namespace ramjet::nameserver {

/// Serves the requests that change routes, and removes brokers that disconnect or fall silent.
/// It lives on core 0, and must outlive the server's connections.
class Registrar final : public protocol::FrameHandler {
 public:
  Registrar(protocol::Server& server, RouteTable& routes, const Settings& settings,
            Duration default_timeout);

  /// Takes a registration. Its connection waits meanwhile, so that nothing overtakes it.
  std::optional<Task<void>> serve(protocol::Caller caller, const protocol::Frame& frame) override;

  Result<void> handle(const protocol::UnregisterBrokerRequest& request);
  Result<void> handle(const protocol::BrokerHeartbeatRequest& request);
  Result<protocol::QueryDataVersionResponse> handle(
      const protocol::QueryDataVersionRequest& request);
  Result<void> handle(const protocol::RegisterTopicRequest& request);
  Result<void> handle(const protocol::DeleteRouteRequest& request);
  Result<protocol::WipeWritePermissionResponse> handle(
      const protocol::WipeWritePermissionRequest& request);
  Result<protocol::AddWritePermissionResponse> handle(
      const protocol::AddWritePermissionRequest& request);

  /// Stops watching for silence.
  void stop() { expiry_timer_.disarm(); }

 private:
  Task<void> answer_registration(protocol::Caller caller, protocol::RegisterBrokerRequest request);
  Result<protocol::RegisterBrokerResponse> admit(protocol::RegisterBrokerRequest request,
                                                 const protocol::TopicTable& table,
                                                 protocol::ConnectionId connection);
  void expire_silent_brokers();
  void arm_expiry_timer();

  protocol::Server& server_;
  RouteTable& routes_;
  const Settings& settings_;
  const Duration default_timeout_;
  /// A registration takes many times its size to parse, so they take turns.
  Semaphore parsing_{1};
  /// A renewal leaves it alone: firing early only arms it again.
  Timer expiry_timer_{[this] { expire_silent_brokers(); }};
};

}  // namespace ramjet::nameserver
