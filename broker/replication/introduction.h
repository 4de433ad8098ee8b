#pragma once

#include "broker/options.h"
#include "runtime/socket.h"

// What comes before either replication protocol: TLS as on the client port, and then, with access
// control on, proof from each side that it knows the secret of access.user.
//
//   replica: greeting, nonce      master: nonce      replica: proof      master: proof
//
// The replica proves first, so that a stranger gets nothing to guess at.

namespace ramjet::broker {

/// Connects to a Ramjet's replication port. `timeout` is for each step.
Task<Result<Socket>> dial_master(Endpoint master, Duration timeout, const Options& options);

/// The same for a master that only says it is RocketMQ, and so fails unless the options trust it.
Task<Result<Socket>> dial_rocketmq(Endpoint master, Duration timeout, const Options& options);

/// Waits for as long as the peer likes. Fails with std::errc::connection_reset if that closes
/// having said nothing.
Task<Result<void>> greet_replica(Socket& socket, const Options& options);

}  // namespace ramjet::broker
