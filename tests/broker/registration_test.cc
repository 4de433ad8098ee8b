#include <doctest/doctest.h>

#include "protocol/messages/nameserver.h"
#include "tests/broker/peer.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

TEST_CASE("topics that take several registrations are routed as made, and after a restart" *
          doctest::test_suite("long")) {
  constexpr int topics = 1'100;
  // So that most changes come between the parts of a periodic registration.
  Node node(Settings{{"broker.register_interval", "100ms"}});
  const auto route_of_topic = [](BlockingClient& name_server, int number) {
    const auto reply =
        name_server.exchange(protocol::GetRouteRequest{.topic = fmt::format("t{}", number)});
    return protocol::parse_route(reply.frame().body).value_or(protocol::Route());
  };
  {
    Peer peer(node.start());
    for (int number = 0; number < topics; ++number) {
      peer.start(protocol::CreateTopicRequest{.topic = fmt::format("t{}", number)});
    }
    for (int number = 0; number < topics; ++number) Peer::require_success(*peer.next_reply());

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
