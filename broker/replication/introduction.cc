#include "broker/replication/introduction.h"

#include "protocol/greeting.h"
#include "protocol/proof.h"
#include "protocol/signature.h"
#include "runtime/timer.h"

namespace ramjet::broker {
namespace {

/// Neither protocol starts like it.
constexpr std::string_view greeting = "\x81RAMJET\x01";

using protocol::new_nonce;
using protocol::nonce_bytes;
using protocol::proof_bytes;

std::string proof_of(const std::string& side, const std::string& nonces, const Options& options) {
  return protocol::proof_of(side + nonces, options.security.credentials.secret);
}

/// Sends `ours`, and yields the peer's next `count` bytes.
Task<Result<std::string>> trade(Socket& socket, std::string ours, std::size_t count) {
  const auto sent = co_await socket.send_all(Iovecs(ours));
  const auto received = sent ? co_await socket.peek(count) : pass_on(sent);
  if (!received) co_return pass_on(received);
  std::string theirs(received->substr(0, count));
  socket.skip(count);
  co_return theirs;
}

Task<Result<void>> prove_as_replica(Socket& socket, const Options& options) {
  const std::string ours = new_nonce();
  const auto theirs = co_await trade(socket, std::string(greeting) + ours, nonce_bytes);
  if (!theirs) co_return pass_on(theirs);
  const std::string nonces = ours + *theirs;
  const auto proof = co_await trade(socket, proof_of("replica", nonces, options), proof_bytes);
  if (!proof) co_return pass_on(proof);
  if (protocol::is_same_secret(*proof, proof_of("master", nonces, options))) co_return {};
  co_return fail(std::errc::permission_denied, "its proof is wrong");
}

Task<Result<void>> prove_as_master(Socket& socket, const Options& options) {
  const auto hello = co_await trade(socket, "", greeting.size() + nonce_bytes);
  if (!hello) co_return pass_on(hello);
  if (!hello->starts_with(greeting)) co_return fail(std::errc::protocol_error, "it is no replica");
  if (options.security.credentials.secret.empty()) {
    co_return fail(std::errc::permission_denied,
                   "it has access control on, and access.user here has no secret");
  }
  const std::string ours = new_nonce();
  const std::string nonces = hello->substr(greeting.size()) + ours;
  const auto proof = co_await trade(socket, ours, proof_bytes);
  if (!proof) co_return pass_on(proof);
  if (!protocol::is_same_secret(*proof, proof_of("replica", nonces, options))) {
    co_return fail(std::errc::permission_denied, "it has another secret");
  }
  const std::string answer = proof_of("master", nonces, options);
  co_return co_await socket.send_all(Iovecs(answer));
}

}  // namespace

Task<Result<Socket>> dial_master(Endpoint master, Duration timeout, const Options& options) {
  auto socket = co_await protocol::dial(master, timeout, options.security);
  if (!socket || !options.access.enabled) co_return socket;
  Timer deadline([&socket] { socket->shut_down(); });
  deadline.arm_in(timeout);
  const auto proved = co_await prove_as_replica(*socket, options);
  if (proved) co_return socket;
  co_return fail(std::errc::permission_denied,
                 "{} has not proved that it has this broker's secret: {}", master.text(),
                 deadline.armed() ? proved.error().message : "it is silent");
}

Task<Result<Socket>> dial_rocketmq(Endpoint master, Duration timeout, const Options& options) {
  auto socket = co_await Socket::connect(master, timeout);
  const bool wants_tls = protocol::dials_with_tls(options.security);
  if (!socket || !(options.access.enabled || wants_tls)) co_return socket;
  const ReplicationOptions& replication = options.replication;
  if (replication.rocketmq_peers && is_in_any(replication.allow, socket->peer_address()))
    co_return socket;
  co_return fail(std::errc::permission_denied,
                 "it says that it is RocketMQ, which has neither TLS nor a secret on this link; to "
                 "follow it, set replication.rocketmq_peers and list it in replication.allow");
}

Task<Result<void>> greet_replica(Socket& socket, const Options& options) {
  auto first = co_await socket.peek(1);
  if (!first) co_return pass_on(first);
  const bool is_a_report = first->front() == 0;
  if (is_a_report && options.replication.rocketmq_peers) co_return {};

  const auto accepted = co_await protocol::accept_transport(socket, options.security);
  first = accepted ? co_await socket.peek(1) : pass_on(accepted);
  if (!first) co_return pass_on(first);
  if (first->front() == greeting.front()) co_return co_await prove_as_master(socket, options);
  if (!options.access.enabled) co_return {};
  co_return fail(std::errc::permission_denied,
                 "it does not prove the secret: a Ramjet needs access.enabled, and RocketMQ needs "
                 "replication.rocketmq_peers here");
}

}  // namespace ramjet::broker
