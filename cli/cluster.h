#pragma once

#include <fmt/format.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "protocol/bodies/routes.h"
#include "protocol/client.h"
#include "runtime/semaphore.h"

// How commands talk to a running cluster, be it Ramjet's or RocketMQ's.

namespace ramjet::cli {

struct ClusterOptions {
  /// If empty: those in NAMESRV_ADDR, or else the one that `ramjet serve` starts.
  std::vector<Endpoint> nameservers;
  /// For each connection and each answer.
  Duration timeout = 10s;
  bool json = false;
  protocol::Security security;
};

/// A topic's queues on one broker.
struct Placement {
  std::string broker;
  /// Nothing while the master is down.
  std::optional<Endpoint> master;
  /// The master, or else a slave.
  Endpoint reader;
  /// Each is 0 if the permission forbids it.
  std::int32_t readable_queues = 0;
  std::int32_t writable_queues = 0;
};

/// Connects as needed, and keeps the connections. Any number of one core's tasks may use it.
/// A peer that cannot be reached or does not answer fails a call with Exit::unreachable.
class Cluster {
 public:
  explicit Cluster(ClusterOptions options) : options_(std::move(options)) {}

  Duration timeout() const { return options_.timeout; }
  const std::vector<Endpoint>& nameservers() const { return options_.nameservers; }

  /// Yields the reply, whatever its code. `hold` is how long the peer may sit on the request.
  template <typename Request>
  Task<Result<protocol::Reply>> exchange(Endpoint peer, Request request, Duration hold = {}) {
    const auto connection = co_await connection_to(std::move(peer));
    if (!connection) co_return pass_on_as(Exit::unreachable, connection);
    auto reply = co_await (*connection)->exchange(std::move(request), hold + options_.timeout);
    if (!reply) co_return silence(reply.error());
    co_return reply;
  }

  /// Any code but success is an error, with the peer's code.
  template <typename Request>
  Task<Result<typename Request::Response>> call(Endpoint peer, Request request) {
    const auto reply = co_await exchange(peer, std::move(request));
    if (!reply) co_return pass_on(reply);
    if (reply->code() != protocol::ResponseCode::success) co_return refusal(peer, *reply);
    co_return protocol::decode<typename Request::Response>(reply->frame());
  }

  /// The same, and parses the body of the answer.
  template <typename Request, typename Body>
  Task<Result<Body>> ask(Endpoint peer, Request request, Result<Body> (*parse)(std::string_view)) {
    const auto response = co_await call(std::move(peer), std::move(request));
    if (!response) co_return pass_on(response);
    co_return parse(response->body);
  }

  /// Tries the name servers in turn until one answers, and parses the body of its answer.
  template <typename Request, typename Body>
  Task<Result<Body>> look_up(Request request, Result<Body> (*parse)(std::string_view)) {
    std::vector<Endpoint>& nameservers = options_.nameservers;
    std::vector<std::string> causes;
    while (causes.size() < nameservers.size()) {
      const auto response = co_await call(nameservers[nameserver_], request);
      if (response) co_return parse(response->body);
      if (exit_for(response.error()) != Exit::unreachable) co_return pass_on(response);
      causes.push_back(response.error().message);
      nameserver_ = (nameserver_ + 1) % nameservers.size();
    }
    // A cause that has advice of its own has it last, in brackets.
    co_return fail(Exit::unreachable, "no name server answers: {}{}", fmt::join(causes, "; "),
                   causes.back().ends_with(')')
                       ? ""
                       : ". Start one with `ramjet serve`, or name one with --nameserver");
  }

  /// Fails with Exit::not_found if the name server has no route.
  Task<Result<protocol::Route>> route(std::string topic);
  /// The same, by broker name.
  Task<Result<std::vector<Placement>>> placements(std::string topic);

  /// Brokers tell the name server of a new topic in their own time. Waits until `brokers` of them
  /// have, so that the user's next command finds it.
  Task<Result<void>> await_route(std::string topic, std::size_t brokers);

  /// The command goes on without a broker, and must fail at its end.
  void note_gap(const Error& cause);
  const Result<void>& gaps() const { return gaps_; }

  /// Fails the calls in flight and all later ones. Await it before destroying the cluster.
  Task<void> close();

  /// The peer's code, and its remark with its address.
  static Failure refusal(const Endpoint& peer, const protocol::Reply& reply);

 private:
  Task<Result<protocol::Connection*>> connection_to(Endpoint peer);
  Failure silence(const Error& cause) const;

  ClusterOptions options_;
  /// The one that answered last.
  std::size_t nameserver_ = 0;
  /// By address.
  std::map<std::string, std::unique_ptr<protocol::Client>> clients_;
  Semaphore changing_clients_{1};
  bool closed_ = false;
  Result<void> gaps_;
};

}  // namespace ramjet::cli
