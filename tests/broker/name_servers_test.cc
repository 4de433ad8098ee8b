// A broker's dealings with its name servers.

#include <doctest/doctest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>
#include <optional>

#include "protocol/messages/nameserver.h"
#include "protocol/messages/pop.h"
#include "tests/broker/peer.h"
#include "tests/support/eventually.h"
#include "tests/support/ports.h"

namespace ramjet::test {
namespace {

using namespace protocol;

/// A port that takes connections, and answers only what the test answers.
class FakeNameServer {
 public:
  FakeNameServer() {
    const sockaddr_in address = loopback_address(port);
    REQUIRE(bind(socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
            0);
    REQUIRE(listen(socket_.number(), 16) == 0);
  }

  /// Grants each request up to the first of this type, and yields that one.
  template <typename Request>
  Request serve_until() {
    if (!broker_) {
      int accepted = -1;
      REQUIRE(eventually([&] {
        accepted = accept4(socket_.number(), nullptr, nullptr, SOCK_CLOEXEC);
        return accepted >= 0;
      }));
      broker_.emplace(Descriptor(accepted));
    }
    for (;;) {
      const Reply request = broker_->next_request();
      const Header& header = request.frame().header;
      Buffer reply;
      encode_response(reply, {header.opaque, header.encoding}, Code::success, "", Empty{});
      broker_->send_bytes(reply.view());
      if (header.request_code() == Request::code) return Peer::decoded<Request>(request);
    }
  }

  void hang_up() { broker_.reset(); }

  const std::uint16_t port = free_port();

 private:
  Descriptor socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  std::optional<BlockingClient> broker_;
};

/// Whatever reaches these name servers does so without the periodic registration.
Settings registering_with(const std::vector<std::uint16_t>& ports) {
  std::string list;
  for (const std::uint16_t port : ports) {
    list += fmt::format("{}\"{}\"", list.empty() ? "" : ",", loopback(port));
  }
  return {{"broker.nameservers", "[" + list + "]"}, {"broker.register_interval", "1h"}};
}

TEST_CASE("a broker serves with any name server down, and registers with each as it comes back") {
  Node first({}, "nameserver");
  Node second({}, "nameserver");
  Node broker(registering_with({first.name_server_port, second.name_server_port}), "broker");
  Peer peer(broker.start());
  peer.create_topic();
  CHECK(peer.send(peer.message("with no name server")).queue_offset == 0);

  second.start();
  CHECK(eventually([&] { return is_routed(second, peer.topic); }));
  first.start();
  CHECK(eventually([&] { return is_routed(first, peer.topic); }));

  first.crash();
  peer.topic = "created-meanwhile";
  peer.create_topic();
  CHECK(is_routed(second, peer.topic));
  first.start();
  CHECK(eventually([&] { return is_routed(first, peer.topic); }));

  broker.crash();
  CHECK(
      eventually([&] { return !is_routed(first, peer.topic) && !is_routed(second, peer.topic); }));
}

TEST_CASE("a broker registers the address that it was told to advertise, and SIGTERM unregisters") {
  FakeNameServer name_server;
  Node broker(registering_with({name_server.port}), "broker");
  broker.settings.insert({{"broker.advertise", "localhost:7"}, {"broker.name", "east"}});
  broker.launch();
  CHECK(name_server.serve_until<GetMemberGroupRequest>().broker_name == "east");
  name_server.hang_up();
  const auto registration = name_server.serve_until<RegisterBrokerRequest>();
  CHECK(registration.broker_address == "localhost:7");
  CHECK(registration.broker_name == "east");

  broker.wait_until_ready();
  broker.process().signal(SIGTERM);
  CHECK(name_server.serve_until<UnregisterBrokerRequest>().broker_address == "localhost:7");
  CHECK(broker.process().wait_for_exit() == 0);
}

TEST_CASE("a name server that never answers stops no start, change or stop" *
          doctest::test_suite("heavy")) {
  const FakeNameServer silent;
  Node node(registering_with({silent.port}));
  Peer peer(node.start());
  peer.create_topic();
  CHECK(is_routed(node, peer.topic));
  node.stop();
}

TEST_CASE("queries for assignments do not each wait for a silent name server in turn" *
          doctest::test_suite("heavy")) {
  constexpr int topics = 60;
  const FakeNameServer silent;
  Node broker(registering_with({silent.port}), "broker");
  Peer peer(broker.start());
  const Instant asked = now();
  for (int number = 0; number < topics; ++number) {
    peer.start(QueryAssignmentRequest{
        .body = fmt::format(R"({{"topic":"t{}","consumerGroup":"billing","clientId":"a",)"
                            R"("strategyName":"AVG","messageModel":"CLUSTERING"}})",
                            number)});
  }
  for (int number = 0; number < topics; ++number) {
    const Reply reply = peer.next_reply().value();
    Peer::require_success(reply);
    CHECK(reply.frame().body == "{}");
  }
  // A name server is given a second to answer.
  CHECK(now() - asked < topics * 1s / 2);
  broker.stop();
}

TEST_CASE("topics that take several registrations are routed as made, and after a restart" *
          doctest::test_suite("long")) {
  constexpr int topics = 1'100;
  // So that most changes come between the parts of a periodic registration.
  Node node(Settings{{"broker.register_interval", "100ms"}});
  const auto route_of_topic = [](BlockingClient& name_server, int number) {
    const auto reply = name_server.exchange(GetRouteRequest{.topic = fmt::format("t{}", number)});
    return parse_route(reply.frame().body).value_or(Route());
  };
  {
    Peer peer(node.start());
    for (int number = 0; number < topics; ++number) {
      peer.start(CreateTopicRequest{.topic = fmt::format("t{}", number)});
    }
    for (int number = 0; number < topics; ++number)
      Peer::require_success(peer.next_reply().value());

    BlockingClient name_server(node.name_server_port);
    peer.topic = "t999";
    for (int queues = 1; queues <= 20; ++queues) {
      peer.create_topic(queues);
      CHECK(eventually([&] {
        const auto route = route_of_topic(name_server, 999);
        return !route.queues.empty() && route.queues.front().write_queues == queues;
      }));
    }
  }
  node.stop();
  node.settings["broker.register_interval"] = "1h";
  node.start();
  BlockingClient name_server(node.name_server_port);
  for (int number = 0; number < topics; ++number) {
    REQUIRE(eventually([&] { return !route_of_topic(name_server, number).queues.empty(); }));
  }
}

}  // namespace
}  // namespace ramjet::test
