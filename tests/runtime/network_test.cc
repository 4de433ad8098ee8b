#include "runtime/network.h"

#include <arpa/inet.h>
#include <doctest/doctest.h>

#include "runtime/socket_address.h"

namespace ramjet {
namespace {

SocketAddress address_of(const char* host) {
  sockaddr_in v4{.sin_family = AF_INET};
  if (inet_pton(AF_INET, host, &v4.sin_addr) == 1) {
    return {reinterpret_cast<const sockaddr*>(&v4), sizeof v4};
  }
  sockaddr_in6 v6{.sin6_family = AF_INET6};
  REQUIRE(inet_pton(AF_INET6, host, &v6.sin6_addr) == 1);
  return {reinterpret_cast<const sockaddr*>(&v6), sizeof v6};
}

TEST_CASE("a network holds the addresses of its own family that start with its bits") {
  struct Row {
    const char* written;
    std::string text;
    const char* inside;
    const char* outside;
  };
  for (const Row& row :
       {Row{"10.0.0.7", "10.0.0.7", "10.0.0.7", "10.0.0.6"},
        Row{"10.0.0.7/32", "10.0.0.7", "::ffff:10.0.0.7", "::10.0.0.7"},
        Row{"10.0.9.7/21", "10.0.8.0/21", "10.0.15.255", "10.0.16.0"},
        Row{"0.0.0.0/0", "0.0.0.0/0", "255.255.255.255", "::1"},
        Row{"::ffff:10.0.0.0/104", "10.0.0.0/8", "10.1.2.3", "11.0.0.0"},
        Row{"FD12::1/7", "fc00::/7", "fdff::1", "fe00::"}, Row{"::1", "::1", "::1", "127.0.0.1"},
        Row{"::/0", "::/0", "2001:db8::1", "10.0.0.1"}}) {
    CAPTURE(row.text);
    const auto network = Network::parse(row.written);
    REQUIRE(network);
    CHECK(network->text() == row.text);
    CHECK(Network::parse(row.text) == *network);
    CHECK(network->contains(address_of(row.inside)));
    CHECK(!network->contains(address_of(row.outside)));
    CHECK(!network->contains(SocketAddress()));
  }
}

TEST_CASE("a network is written in numbers, with no more bits than its family has") {
  for (const std::string text :
       {"", "/8", "1", "10.0.0", "010.0.0.1", "10.0.0.1:80", "[::1]", "localhost", "10.0.0.0/",
        "10.0.0.0/33", "10.0.0.0/-1", "10.0.0.0/8/8", "10.0.0.0/255.0.0.0", "::/129"}) {
    CHECK_MESSAGE(!Network::parse(text), text);
  }
}

}  // namespace
}  // namespace ramjet
