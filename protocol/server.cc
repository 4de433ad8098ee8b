#include "protocol/server.h"

#include <absl/container/flat_hash_map.h>

#include "runtime/log.h"
#include "runtime/memory.h"

namespace ramjet::protocol {

/// One core's connections.
class Server::Host {
 public:
  Host(const ConnectionOptions& options, std::size_t buffer_bytes)
      : options_(options), buffers_(buffer_bytes) {}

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
    for (const auto& [serial, connection] : connections_) connection->finish();
    co_await running_.drain();
  }

 private:
  Task<void> serve(Socket socket) {
    Connection connection(std::move(socket), router_, options_, buffers_);
    connections_.emplace(connection.id().serial, &connection);
    co_await connection.run();
    connections_.erase(connection.id().serial);
  }

  const ConnectionOptions options_;
  CoreBuffers buffers_;
  Router router_;
  absl::flat_hash_map<std::uint64_t, Connection*> connections_;
  Gate running_;
};

Server::Server(unsigned cores, const ConnectionOptions& options)
    : Server(cores, options, memory_share(std::size_t{16} * cores, 1_MiB, 256_MiB)) {}

Server::Server(unsigned cores, const ConnectionOptions& options, std::size_t buffer_bytes)
    : cores_(cores), hosts_([&](CoreId) { return Host(options, buffer_bytes); }) {}

Server::~Server() = default;

Router& Server::router(CoreId core) { return hosts_.of(core).router(); }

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
        hosts_.local().adopt(std::move(accepted));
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
  co_await hosts_.call_all(&Host::stop);
}

void Server::post(ConnectionId id, std::function<void(Connection&)> use) {
  post_to(id.core, [this, id, use = std::move(use)] {
    if (Connection* connection = find_open(id)) use(*connection);
  });
}

Connection* Server::find_open(ConnectionId id) {
  Connection* connection = hosts_.local().find(id);
  return connection != nullptr && connection->is_open() ? connection : nullptr;
}

Task<Server::Statistics> Server::statistics() {
  Statistics statistics;
  for (CoreId core = 0; core < core_count(); ++core) {
    co_await hosts_.call(core, &Host::add_to, &statistics);
  }
  co_return statistics;
}

}  // namespace ramjet::protocol
