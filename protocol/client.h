#pragma once

#include <memory>

#include "protocol/connection.h"
#include "protocol/router.h"
#include "runtime/endpoint.h"
#include "runtime/gate.h"

namespace ramjet::protocol {

/// A connection that we opened, served in the background on the core that opened it.
/// Await close() before destroying it, even if the peer closed first.
class Client {
 public:
  static Task<Result<std::unique_ptr<Client>>> connect(Endpoint endpoint, Duration timeout,
                                                       const Security& security,
                                                       ConnectionOptions options = {});

  Connection& connection() { return connection_; }

  /// For the peer's requests, and to hear of the connection's end. Fill it before the next await.
  Router& router() { return router_; }

  /// Calls that await a reply fail, and what is unsent is lost.
  Task<void> close();

 private:
  Client(Socket socket, const ConnectionOptions& options);

  Router router_;
  Connection connection_;
  Gate running_;
};

}  // namespace ramjet::protocol
