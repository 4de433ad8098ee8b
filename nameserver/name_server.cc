#include "nameserver/name_server.h"

#include "nameserver/gatekeeper.h"
#include "nameserver/lookups.h"
#include "nameserver/registrar.h"

namespace ramjet::nameserver {

struct NameServer::Parts {
  Parts(const Options& options, protocol::Tunable* its_tunable)
      : tunable(its_tunable),
        gatekeeper(options.security.credentials),
        server(1, options.security, {}),
        settings(options.kv_file, server.router(0)),
        registrar(server, routes, settings, options.broker_timeout),
        lookups(server.router(0), routes, settings, options.order_topics) {
    if (options.is_guarded) server.router(0).guard_with(gatekeeper);
    if (tunable == nullptr) return;
    server.router(0).add<protocol::GetNameServerConfigRequest>(*this);
    server.router(0).add<protocol::UpdateNameServerConfigRequest>(*this);
  }

  Result<protocol::ConfigResponse> handle(protocol::GetNameServerConfigRequest /*request*/) const {
    return tunable->describe();
  }

  Task<Result<void>> handle(protocol::UpdateNameServerConfigRequest request) const {
    co_return co_await tunable->change(std::move(request.body));
  }

  protocol::Tunable* const tunable;
  Gatekeeper gatekeeper;
  protocol::Server server;
  RouteTable routes;
  Settings settings;
  Registrar registrar;
  Lookups lookups;
};

NameServer::NameServer(const Options& options, protocol::Tunable* tunable)
    : address_(options.listen), parts_(std::make_unique<Parts>(options, tunable)) {}

NameServer::~NameServer() = default;

Task<Result<void>> NameServer::start() {
  if (const auto loaded = co_await parts_->settings.load(); !loaded) co_return loaded;
  const auto bound = co_await parts_->server.bind(address_);
  if (!bound) co_return pass_on(bound);
  address_.port = bound->port();
  co_return parts_->server.listen();
}

Task<void> NameServer::stop() {
  co_await parts_->server.stop();
  parts_->registrar.stop();
}

}  // namespace ramjet::nameserver
