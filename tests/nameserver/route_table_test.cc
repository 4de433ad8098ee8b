#include "nameserver/route_table.h"

#include <doctest/doctest.h>

namespace ramjet::nameserver {
namespace {

TEST_CASE("each renewal gives a broker its whole timeout again") {
  RouteTable routes;
  const Instant start;
  const protocol::ConnectionId connection{0, 7};
  REQUIRE(routes.register_broker(
      {.cluster = "c", .name = "a", .address = "a:1", .timeout = 10s, .connection = connection}, {},
      start));
  CHECK(routes.next_expiry() == start + 10s);

  CHECK(routes.renew("c", "a:1", start + 9s));
  CHECK_FALSE(routes.renew("other", "a:1", start + 15s));
  CHECK(routes.next_expiry() == start + 19s);
  CHECK(routes.expire(start + 19s - 1ns).empty());
  CHECK(routes.expire(start + 19s) == std::vector{connection});
  CHECK_FALSE(routes.next_expiry());
}

}  // namespace
}  // namespace ramjet::nameserver
