#pragma once

#include "protocol/security.h"
#include "runtime/socket.h"
#include "runtime/tls_options.h"

// What comes before a connection's first frame: a PROXY header, then a TLS handshake.

namespace ramjet::protocol {

/// What its ports take.
TlsMode tls_mode(const Security& security);

/// Whether outgoing connections use TLS.
bool dials_with_tls(const Security& security);

/// Connects, and shakes hands if dials_with_tls(). `timeout` is for each of the two.
Task<Result<Socket>> dial(Endpoint endpoint, Duration timeout, const Security& security);

// These wait for as long as the peer likes. They fail with std::errc::connection_reset if it closes
// having done nothing wrong, as a health check does.

/// Yields the client's address: the peer's, or the one that a trusted proxy tells.
Task<Result<SocketAddress>> accept_proxy_header(Socket& socket, const Security& security);

/// Shakes hands if the peer begins to, and refuses what tls.mode rules out.
Task<Result<void>> accept_transport(Socket& socket, const Security& security);

}  // namespace ramjet::protocol
