#include "broker/offsets/offset_exchange.h"

#include <doctest/doctest.h>

#include <vector>

#include "protocol/client.h"
#include "protocol/messages/all_offsets.h"
#include "protocol/server.h"
#include "tests/support/eventually.h"
#include "tests/support/machine.h"
#include "tests/support/ports.h"

namespace ramjet::test {
namespace {

using namespace protocol;

/// Answers as a broker would, but in small pages, and with a later version and time in each.
struct Pager {
  Result<AllConsumerOffsetsResponse> handle(const GetAllConsumerOffsetsRequest& request) {
    ++pages;
    return broker::response_to(request, {{{.counter = pages}, parts}, pages}, 100);
  }

  std::vector<ConsumerOffsets> parts;
  std::int64_t pages = 0;
};

ASYNC_TEST_CASE("offsets that take several pages are all copied, as of the first") {
  Pager pager;
  std::vector<ConsumerOffsets> all;
  for (const char* topic : {"t", "t-1", "u"}) {
    for (const char* group : {"g", "g-1", "h"}) {
      pager.parts.insert(pager.parts.begin(), {topic, group, {{0, 5}}});
      pager.parts.push_back({topic, group, {{1, 6}}});
      all.push_back({topic, group, {{0, 5}, {1, 6}}});
    }
  }
  const Endpoint address{"127.0.0.1", free_port()};
  Server server(1, {}, {});
  server.router(0).add<GetAllConsumerOffsetsRequest>(pager);
  REQUIRE(co_await server.bind(address));
  REQUIRE(server.listen());
  const auto client = (co_await Client::connect(address, patience, {})).value();

  const auto copy = co_await broker::ask_for_offsets(client->connection(), 0, now() + patience);
  CHECK(copy.value().table == ConsumerOffsetTable{{.counter = 1}, all});
  CHECK(copy.value().as_of == 1);
  CHECK(pager.pages == 9);
  // RocketMQ's request, which knows no pages.
  const auto whole = co_await client->connection().call(GetAllConsumerOffsetsRequest{}, patience);
  CHECK(broker::merged(parse_consumer_offset_table(whole.value().body).value().entries) == all);
  co_await client->close();
  co_await server.stop();
}

}  // namespace
}  // namespace ramjet::test
