#include "protocol/server.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "protocol/greeting.h"
#include "runtime/log.h"
#include "runtime/memory.h"

namespace ramjet::protocol {
namespace {

/// From a peer's first byte to the end of its PROXY header and TLS handshake.
constexpr Duration greeting_timeout = 10s;

}  // namespace

/// One core's connections.
class Server::Shard {
 public:
  Shard(Security security, const ConnectionOptions& options, std::size_t buffer_bytes)
      : security_(std::move(security)), options_(options), buffers_(buffer_bytes) {}

  Router& router() { return router_; }

  void adopt(Socket socket) { running_.spawn(serve(std::move(socket))); }

  Connection* find(ConnectionId id) const {
    const auto found = connections_.find(id.serial);
    return found != connections_.end() ? found->second : nullptr;
  }

  void add_to(Statistics* statistics) const {
    statistics->connections.push_back(connections_.size());
    router_.add_times_to(statistics->times);
  }

  Task<void> stop() {
    is_stopping_ = true;
    for (Socket* socket : greeting_) socket->shut_down();
    for (const auto& [serial, connection] : connections_) connection->finish();
    co_await running_.drain();
  }

 private:
  Task<void> serve(Socket socket) {
    const SocketAddress peer = socket.peer_address();
    greeting_.insert(&socket);
    const auto client = co_await greet(socket);
    greeting_.erase(&socket);
    if (is_stopping_ || (!client && client.error().code == std::errc::connection_reset)) co_return;
    if (!client) {
      co_return refusals_.warn("refused a connection from {}: {}", peer.endpoint().text(),
                               client.error().message);
    }

    Connection connection(std::move(socket), router_, options_, buffers_);
    connection.set_client(*client);
    connections_.emplace(connection.id().serial, &connection);
    co_await connection.run();
    connections_.erase(connection.id().serial);
  }

  /// Yields the client's address.
  Task<Result<SocketAddress>> greet(Socket& socket) {
    Timer deadline([&socket] { socket.shut_down(); });
    deadline.arm_in(options_.idle_timeout);
    if (const auto first = co_await socket.peek(1); !first) co_return pass_on(first);

    deadline.arm_in(std::min(greeting_timeout, options_.idle_timeout));
    const auto client = co_await accept_proxy_header(socket, security_);
    const auto accepted = client ? co_await accept_transport(socket, security_) : pass_on(client);
    if (!deadline.armed()) co_return fail(std::errc::timed_out, "its handshake has stalled");
    co_return accepted ? client : pass_on(accepted);
  }

  const Security security_;
  const ConnectionOptions options_;
  CoreBuffers buffers_;
  Router router_;
  absl::flat_hash_map<std::uint64_t, Connection*> connections_;
  absl::flat_hash_set<Socket*> greeting_;
  log::Throttle refusals_;
  bool is_stopping_ = false;
  Gate running_;
};

Server::Server(unsigned cores, const Security& security, const ConnectionOptions& options)
    : Server(cores, security, options, memory_share(std::size_t{16} * cores, 1_MiB, 256_MiB)) {}

Server::Server(unsigned cores, const Security& security, const ConnectionOptions& options,
               std::size_t buffer_bytes)
    : cores_(cores), shards_([&](CoreId) { return Shard(security, options, buffer_bytes); }) {}

Server::~Server() = default;

Router& Server::router(CoreId core) { return shards_.of(core).router(); }

Task<Result<SocketAddress>> Server::bind(Endpoint endpoint) {
  auto listener = co_await Listener::bind(std::move(endpoint));
  if (!listener) co_return pass_on(listener);
  co_return listeners_.emplace_back(std::move(*listener)).address();
}

Result<void> Server::listen() {
  for (Listener& listener : listeners_) {
    if (auto listening = listener.listen(); !listening) return listening;
  }
  for (Listener& listener : listeners_) acceptors_.spawn(accept_from(&listener));
  return {};
}

Task<void> Server::accept_from(Listener* listener) {
  log::Throttle warnings;
  while (!stopping_.requested()) {
    auto socket = co_await listener->accept();
    if (socket) {
      const CoreId core = std::exchange(next_core_, (next_core_ + 1) % cores_);
      post_to(core, [this, accepted = std::move(*socket)]() mutable {
        shards_.local().adopt(std::move(accepted));
      });
    } else if (!stopping_.requested()) {
      warnings.warn("{}", socket.error().message);
      // The cause may last, and the loop must not spin on it.
      co_await stopping_.sleep_for(1ms);
    }
  }
}

Task<void> Server::stop() {
  stopping_.request();
  for (Listener& listener : listeners_) listener.cancel_accept();
  co_await acceptors_.drain();
  listeners_.clear();
  co_await shards_.call_all(&Shard::stop);
}

void Server::post(ConnectionId id, std::function<void(Connection&)> use) {
  post_to(id.core, [this, id, use = std::move(use)] {
    if (Connection* connection = find_open(id)) use(*connection);
  });
}

Connection* Server::find_open(ConnectionId id) {
  Connection* connection = shards_.local().find(id);
  return connection != nullptr && connection->is_open() ? connection : nullptr;
}

Task<Server::Statistics> Server::statistics() {
  Statistics statistics;
  for (CoreId core = 0; core < core_count(); ++core) {
    co_await shards_.call(core, &Shard::add_to, &statistics);
  }
  co_return statistics;
}

}  // namespace ramjet::protocol
