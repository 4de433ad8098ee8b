#include "protocol/client.h"

#include "protocol/greeting.h"

namespace ramjet::protocol {

Task<Result<std::unique_ptr<Client>>> Client::connect(Endpoint endpoint, Duration timeout,
                                                      const Security& security,
                                                      ConnectionOptions options) {
  auto socket = co_await dial(std::move(endpoint), timeout, security);
  if (!socket) co_return pass_on(socket);
  std::unique_ptr<Client> client(new Client(std::move(*socket), options));
  client->connection_.sign_requests_with(security.credentials);
  co_return std::move(client);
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
