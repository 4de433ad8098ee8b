#include "protocol/greeting.h"

#include "runtime/proxy_header.h"
#include "runtime/timer.h"
#include "runtime/tls.h"

namespace ramjet::protocol {

TlsMode tls_mode(const Security& security) {
  return security.tls ? security.tls->options().mode : TlsMode::disabled;
}

bool dials_with_tls(const Security& security) {
  return security.tls && security.tls->options().outgoing;
}

Task<Result<Socket>> dial(Endpoint endpoint, Duration timeout, const Security& security) {
  auto socket = co_await Socket::connect(endpoint, timeout);
  if (!socket || !dials_with_tls(security)) co_return socket;

  Timer deadline([&socket] { socket->shut_down(); });
  deadline.arm_in(timeout);
  auto shaken = co_await security.tls->connect(*socket, endpoint.host);
  if (!deadline.armed()) shaken = fail(std::errc::timed_out, "the TLS handshake timed out");
  if (!shaken) co_return pass_on(shaken, "cannot connect to " + endpoint.text());
  co_return socket;
}

Task<Result<SocketAddress>> accept_proxy_header(Socket& socket, const Security& security) {
  const SocketAddress peer = socket.peer_address();
  auto received = co_await socket.peek(1);
  if (received && !ProxyHeader::starts_with(received->front())) co_return peer;
  if (received && !is_in_any(security.trusted_proxies, peer)) {
    co_return fail(std::errc::permission_denied,
                   "it starts like a PROXY header, and is not in access.trusted_proxies");
  }
  for (; received; received = co_await socket.peek(received->size() + 1)) {
    const auto header = ProxyHeader::parse(*received);
    if (!header) co_return pass_on(header);
    if (!*header) continue;
    socket.skip((*header)->size);
    co_return (*header)->client.value_or(peer);
  }
  co_return pass_on(received);
}

Task<Result<void>> accept_transport(Socket& socket, const Security& security) {
  const auto received = co_await socket.peek(1);
  if (!received) co_return pass_on(received);
  const TlsMode mode = tls_mode(security);
  if (received->front() != Tls::first_byte) {
    if (mode != TlsMode::enforcing) co_return {};
    co_return fail(std::errc::permission_denied,
                   "it does not speak TLS, and tls.mode is enforcing");
  }
  if (mode == TlsMode::disabled) {
    co_return fail(std::errc::permission_denied, "it speaks TLS, and tls.mode is disabled");
  }
  co_return co_await security.tls->accept(socket);
}

}  // namespace ramjet::protocol
