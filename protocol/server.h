#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "protocol/connection.h"
#include "protocol/router.h"
#include "runtime/condition.h"
#include "runtime/cross_core.h"
#include "runtime/gate.h"
#include "runtime/socket.h"

namespace ramjet::protocol {

/// Accepts connections on core 0 and deals them to the cores in turn. Core 0 owns it. Once it has
/// listened, await stop() before destroying it or any handler.
class Server {
 public:
  /// Connections go to the first `cores` cores.
  Server(unsigned cores, const Security& security, const ConnectionOptions& options);
  /// With that many bytes for each core's CoreBuffers, instead of a share of the memory limit.
  Server(unsigned cores, const Security& security, const ConnectionOptions& options,
         std::size_t buffer_bytes);
  ~Server();

  Router& router(CoreId core);

  /// Reserves one more port, and yields its address. Nobody can connect until listen().
  Task<Result<SocketAddress>> bind(Endpoint endpoint);

  Result<void> listen();

  /// Closes the ports, then finishes every connection.
  Task<void> stop();

  /// Runs `use` on the connection's core, unless it has closed. Call from any core.
  void post(ConnectionId id, std::function<void(Connection&)> use);

  /// Connection::exchange(), from any core.
  template <typename Request>
  Task<Result<Reply>> exchange(ConnectionId id, Request request, Duration timeout) {
    co_return co_await call_on(id.core, *this, &Server::exchange_here<Request>, id,
                               std::move(request), timeout);
  }

  struct Statistics {
    /// By core.
    std::vector<std::size_t> connections;
    RequestTimeTable times;
  };

  Task<Statistics> statistics();

 private:
  class Shard;

  template <typename Request>
  Task<Result<Reply>> exchange_here(ConnectionId id, Request request, Duration timeout) {
    Connection* connection = find_open(id);
    if (connection == nullptr) co_return fail(std::errc::connection_reset, "it has disconnected");
    co_return co_await connection->exchange(std::move(request), timeout);
  }

  Connection* find_open(ConnectionId id);
  Task<void> accept_from(Listener* listener);

  const unsigned cores_;
  CoreId next_core_ = 0;
  PerCore<Shard> shards_;
  std::vector<Listener> listeners_;
  Cancellation stopping_;
  Gate acceptors_;
};

}  // namespace ramjet::protocol
