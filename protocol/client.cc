#include "protocol/client.h"

namespace ramjet::protocol {

Task<Result<std::unique_ptr<Client>>> Client::connect(Endpoint endpoint, Duration timeout,
                                                      ConnectionOptions options) {
  auto socket = co_await Socket::connect(std::move(endpoint), timeout);
  if (!socket) co_return pass_on(socket);
  co_return std::unique_ptr<Client>(new Client(std::move(*socket), options));
}

Client::Client(Socket socket, const ConnectionOptions& options)
    : connection_(std::move(socket), router_, options) {
  running_.spawn(connection_.run());
}

Task<void> Client::close() {
  connection_.abort();
  co_await running_.drain();
}

}  // namespace ramjet::protocol
