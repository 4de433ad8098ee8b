#include <doctest/doctest.h>

#include "tests/broker/peer.h"

namespace ramjet::test {
namespace {

using namespace protocol;

/// Each has the property "size".
void send_sized(Peer& peer, int size, const Strings& bodies) {
  peer.send_batch(bodies, 0, properties_of({"size", std::to_string(size)}));
}

PullRequest where(PullRequest request, std::string expression) {
  request.subscription = std::move(expression);
  request.expression_type = "SQL92";
  return request;
}

CheckClientConfigRequest check_of(const Peer& peer, const std::string& expression) {
  return {to_json(ClientConfig{"a", peer.group, {peer.topic, expression, "SQL92"}})};
}

TEST_CASE_FIXTURE(Session, "an SQL92 pull gets matches only, within its count and size") {
  for (int size = 0; size < 6; ++size) send_sized(*this, size, {std::to_string(size)});
  PullRequest request = where(from(0), "size IN ('1', '3', '4')");
  CHECK(pull(request).bodies() == Strings{"1", "3", "4"});
  CHECK(pull(request).outcome() == "0 FOUND, next 6");
  request.max_messages = 2;
  CHECK(pull(request).outcome() == "0 FOUND, next 4");
  CHECK(pull(where(from(0), "size > 5")).outcome() == "20 NO_MATCHED_MESSAGE, next 6");
  CHECK(pull(where(from(6), "size > 5")).outcome() == "19 OFFSET_OVERFLOW_ONE, next 6");

  send_sized(*this, 9, Strings(3, std::string(100_KiB, 'x')));
  send_sized(*this, 10, {std::string(300_KiB, 'x')});
  CHECK(pull(where(from(0), "size = 9")).outcome() == "0 FOUND, next 8");
  CHECK(pull(where(from(0), "size = 10")).outcome() == "0 FOUND, next 10");
}

TEST_CASE_FIXTURE(Session, "an SQL92 pull reports its progress through a long miss") {
  send_sized(*this, 1, Strings(1000, "small"));
  for (int i = 0; i < 3; ++i) send_sized(*this, 1, {std::string(1500_KiB, 'x')});
  send_sized(*this, 2, {"rare"});
  PullRequest request = suspendable(where(from(0), "size = 2"));
  CHECK(pull(request).outcome() == "20 NO_MATCHED_MESSAGE, next 800");
  request.queue_offset = 800;
  CHECK(pull(request).outcome() == "20 NO_MATCHED_MESSAGE, next 1002");
  request.queue_offset = 1002;
  CHECK(pull(request).bodies() == Strings{"rare"});
}

TEST_CASE_FIXTURE(Session, "a parked SQL92 pull sleeps through arrivals that do not match") {
  join("a", {.expression = "size > 5", .expression_type = "SQL92", .version = 1});
  PullRequest request = from(0);
  request.sys_flag = 0;
  const std::int32_t parked = park(request);
  send_sized(*this, 1, {"first"});
  send_sized(*this, 2, Strings(900, "more"));

  SUBCASE("until one does") {
    send_sized(*this, 6, {"wanted"});
    CHECK(Pulled(reply_to(parked)).bodies() == Strings{"wanted"});
  }
  SUBCASE("and skips none that a newer subscription wants") {
    join("a", {.expression = "size = 1", .expression_type = "SQL92", .version = 2});
    send_sized(*this, 6, {"wanted no more"});
    CHECK(Pulled(reply_to(parked)).bodies() == Strings{"first"});
  }
  SUBCASE("until its consumer leaves") {
    finish_sending();
    CHECK(Pulled(reply_to(parked)).records.empty());
    wait_for_close();
  }
  SUBCASE("until its topic goes") {
    call(DeleteTopicRequest{topic});
    CHECK(reply_to(parked).code() == Code::topic_not_exist);
  }
}

TEST_CASE_FIXTURE(Session, "a bad SQL92 filter is refused with its place, wherever it is given") {
  call(check_of(*this, "size > 1"));
  CHECK(refuses(check_of(*this, "size > 1 x"), Code::subscription_parse_failed, "character 10"));
  PullRequest request = where(from(0), "size >");
  CHECK(refuses(request, Code::subscription_parse_failed, "at the end"));
  join("a", {.expression = "? > 1", .expression_type = "SQL92"});
  request.sys_flag = 0;
  CHECK(refuses(request, Code::subscription_parse_failed, "character 1"));
}

TEST_CASE("SQL92 filters can be turned off") {
  Node node(Settings{{"broker.sql_filters", "false"}});
  Peer peer(node.start());
  peer.create_topic();
  CHECK(peer.refuses(check_of(peer, "a > 1"), Code::system_error, "broker.sql_filters"));
  CHECK(peer.refuses(where(peer.from(0), "a > 1"), Code::system_error, "broker.sql_filters"));
}

}  // namespace
}  // namespace ramjet::test
