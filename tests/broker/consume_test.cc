#include <doctest/doctest.h>

#include <array>
#include <optional>

#include "tests/broker/peer.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;

void send_tagged(Peer& peer, const Strings& tags) {
  for (const std::string& tag : tags) peer.send(peer.message(tag, 0, properties_of({"TAGS", tag})));
}

/// Relies on the heartbeat's subscription.
PullRequest as_member(PullRequest request, std::int64_t version = 0) {
  request.sys_flag = 0;
  request.subscription.clear();
  request.subscription_version = version;
  return request;
}

/// The group that the next rebalance notice names.
std::string next_notice(Peer& peer) {
  const Reply notice = peer.next_request();
  CHECK(notice.frame().header.request_code() == RequestCode::notify_consumer_ids_changed);
  CHECK(notice.frame().header.is_one_way());
  return Peer::decoded<NotifyConsumerIdsChangedRequest>(notice).group;
}

TEST_CASE_FIXTURE(Session, "a pull's status and next offset follow RocketMQ's table") {
  CHECK(pull(from(0)).outcome() == "19 NO_MESSAGE_IN_QUEUE, next 0");
  CHECK(pull(from(5)).outcome() == "21 NO_MESSAGE_IN_QUEUE, next 0");
  send_tagged(*this, {"a", "b", "c"});
  CHECK(pull(from(-1)).outcome() == "21 OFFSET_TOO_SMALL, next 0");
  CHECK(pull(from(3)).outcome() == "19 OFFSET_OVERFLOW_ONE, next 3");
  CHECK(pull(from(INT64_MAX)).outcome() == "21 OFFSET_OVERFLOW_BADLY, next 3");
  CHECK(pull(from(0, 0, "z")).outcome() == "20 NO_MATCHED_MESSAGE, next 3");

  const Pulled lite(exchange(from(1), RequestCode::lite_pull_message));
  CHECK(lite.outcome() == "0 FOUND, next 3");
  CHECK(lite.bodies() == Strings{"b", "c"});
  CHECK(lite.fields.min_offset == 0);
  CHECK(lite.fields.max_offset == 3);
}

TEST_CASE_FIXTURE(Session, "a pull is capped by its own count, and the broker's count and size") {
  send_batch(Strings(40, "small"));
  send_batch(Strings(3, std::string(100_KiB, 'x')));
  PullRequest request = from(0);
  request.max_messages = 5;
  CHECK(pull(request).outcome() == "0 FOUND, next 5");
  request.max_messages = INT32_MAX;
  CHECK(pull(request).records.size() == 32);
  CHECK(pull(from(40)).outcome() == "0 FOUND, next 42");
}

TEST_CASE_FIXTURE(Session, "a tag filter passes its tags only, and moves on past a long miss") {
  send_tagged(*this, {"a", "b", "\U0001F680", "a"});
  CHECK(pull(from(0, 0, " a ||\U0001F680")).bodies() == Strings{"a", "\U0001F680", "a"});

  send_batch(Strings(3000, "untagged"));
  send_tagged(*this, {"rare"});
  PullRequest request = suspendable(from(0, 0, "rare"));
  for (;;) {
    const Pulled pulled = pull(request);
    REQUIRE(pulled.fields.next_begin_offset > request.queue_offset);
    request.queue_offset = pulled.fields.next_begin_offset;
    if (pulled.reply.code() == Code::pull_retry_immediately) continue;
    CHECK(pulled.bodies() == Strings{"rare"});
    break;
  }
}

TEST_CASE_FIXTURE(Session, "a pull that may not be served gets RocketMQ's code") {
  CHECK(refuses(from(0, 4), Code::invalid_parameter, "queue"));
  CHECK(refuses(from(0, -1), Code::invalid_parameter, "queue"));
  CHECK(refuses(from(0, 0, "||"), Code::subscription_parse_failed));
  CHECK(refuses(as_member(from(0)), Code::subscription_not_exist, group));

  PullRequest unknown = from(0, 0, "a.*");
  unknown.expression_type = "REGEX";
  CHECK(refuses(unknown, Code::system_error, "REGEX"));
  ClientConfig config{"a", group, {.topic = topic}};
  call(CheckClientConfigRequest{to_json(config)});
  config.subscription = {topic, unknown.subscription, unknown.expression_type};
  CHECK(refuses(CheckClientConfigRequest{to_json(config)}, Code::system_error, "REGEX"));

  create_topic(4, permission::write);
  CHECK(refuses(from(0), Code::no_permission, topic));
  create_group({.consume_enable = false});
  CHECK(refuses(from(0), Code::no_permission, group));
}

TEST_CASE_FIXTURE(Session, "an arrival wakes every pull parked on its queue, and no other") {
  std::vector<Peer> consumers;
  std::vector<std::int32_t> opaques;
  for (int i = 0; i < 5; ++i) opaques.push_back(consumers.emplace_back(another()).park(from(0)));
  const std::int32_t elsewhere = park(from(0, 1));
  send(message("news"));
  for (std::size_t i = 0; i < consumers.size(); ++i) {
    CHECK(Pulled(consumers[i].reply_to(opaques[i])).bodies() == Strings{"news"});
  }
  send(message("other news", 1));
  CHECK(Pulled(reply_to(elsewhere)).bodies() == Strings{"other news"});
}

TEST_CASE_FIXTURE(Session, "a parked pull sleeps through other tags, and commits only once") {
  send(message("first"));
  const std::int32_t parked = park(committing(from(1, 0, "wanted"), 1));
  CHECK(committed() == 1);
  send_tagged(*this, {"other"});
  commit(2);
  send_tagged(*this, {"wanted"});
  CHECK(Pulled(reply_to(parked)).bodies() == Strings{"wanted"});
  CHECK(committed() == 2);
}

TEST_CASE_FIXTURE(Session, "no wake-up is lost when a pull and a send race") {
  Peer producer = another();
  for (std::int64_t offset = 0; offset < 200; ++offset) {
    const PullRequest request = suspendable(from(offset), INT64_MAX);
    producer.send_one_way(message("x"));
    REQUIRE(pull(request).fields.next_begin_offset == offset + 1);
  }
}

TEST_CASE_FIXTURE(Session, "a message is there for everyone as soon as it is acknowledged") {
  std::array<Peer, 2> others{another(), another()};
  for (int i = 0; i < 600; ++i) {
    const Receipt receipt = others.at(i % 2).send(message("x", i / 2 % 4));
    if (i % 3 == 0) {
      REQUIRE(max_offset(receipt.queue_id) == receipt.queue_offset + 1);
    } else {
      REQUIRE(pull(from(receipt.queue_offset, receipt.queue_id)).records.size() == 1);
    }
  }
}

TEST_CASE_FIXTURE(Session, "a parked pull ends at its own timeout") {
  const Instant asked = now();
  CHECK(pull(suspendable(from(0), 50)).reply.code() == Code::pull_not_found);
  CHECK(now() - asked >= 50ms);
}

TEST_CASE_FIXTURE(Session, "a consumer that leaves with a pull parked is let go at once") {
  Peer leaver = another();
  leaver.park(from(0));
  leaver.finish_sending();
  leaver.wait_for_close();
  CHECK(send(message("x")).queue_offset == 0);
}

TEST_CASE_FIXTURE(Session, "a commit that has been answered is seen from any connection") {
  auto other = another();
  int stale = 0;
  for (std::int32_t offset = 0; offset < 300; ++offset) {
    call(UpdateConsumerOffsetRequest{group, topic, offset % 2, offset});
    stale += other.committed(offset % 2) != offset ? 1 : 0;
  }
  CHECK(stale == 0);
}

TEST_CASE_FIXTURE(Session, "a new group starts at 0, and its offset may move either way") {
  CHECK(call(QueryConsumerOffsetRequest{group, topic}).offset == 0);
  CHECK(committed() == -1);
  send_batch(Strings(5, "x"));
  commit(4);
  CHECK(another().committed() == 4);
  CHECK(committed(1) == -1);
  send_one_way(UpdateConsumerOffsetRequest{group, topic, 0, 2});
  CHECK(committed() == 2);
  pull(committing(from(3), 3));
  CHECK(committed() == 3);
  CHECK(refuses(UpdateConsumerOffsetRequest{group, "absent"}, Code::topic_not_exist, "absent"));

  group += "-other";
  CHECK(committed() == -1);
  CHECK(pull(from(0)).records.size() == 5);
}

TEST_CASE_FIXTURE(Session, "offsets are found by time, at the edges of a batch that shares one") {
  CHECK(call(GetEarliestStoreTimeRequest{topic}).time_ms == -1);
  std::vector<std::int64_t> times;
  for (std::int64_t offset = 0; offset < 9; offset += 3) {
    send_batch(Strings(3, "x"));
    times.push_back(pull(from(offset)).records.at(0).store_time_ms);
    REQUIRE(eventually([&] { return wall_time_ms() > times.back() + 1; }));
  }
  const auto search = [&](std::int64_t time_ms, const char* boundary) {
    return call(SearchOffsetRequest{topic, 0, time_ms, boundary}).offset;
  };
  CHECK(search(0, "LOWER") == 0);
  CHECK(search(times[1], "LOWER") == 3);
  CHECK(search(times[1] + 1, "LOWER") == 6);
  CHECK(search(INT64_MAX, "LOWER") == 9);
  CHECK(search(0, "UPPER") == 0);
  CHECK(search(times[1], "UPPER") == 5);
  CHECK(search(times[1] - 1, "UPPER") == 2);
  CHECK(search(INT64_MAX, "UPPER") == 8);
  CHECK(call(GetEarliestStoreTimeRequest{topic}).time_ms == times[0]);
  CHECK(call(GetMinOffsetRequest{topic}).offset == 0);
  CHECK(max_offset() == 9);
  CHECK(call(GetMaxOffsetRequest{"absent"}).offset == 0);
}

TEST_CASE_FIXTURE(Session, "a first heartbeat creates the group and a routed retry topic") {
  group += "-new";
  join("a");
  CHECK(members() == Strings{"a"});
  const std::string retry_topic = "%RETRY%" + group;
  CHECK(topic_config(retry_topic) ==
        TopicConfig{.name = retry_topic, .read_queues = 1, .write_queues = 1});
  CHECK(eventually([&] { return !route_of(shared_node(), retry_topic).queues.empty(); }));
}

TEST_CASE_FIXTURE(Session, "members are told when one joins, unregisters or disconnects") {
  join("a");
  CHECK(next_notice(*this) == group);
  std::optional<Peer> second = another();
  second->join("b");
  CHECK(next_notice(*this) == group);
  CHECK(next_notice(*second) == group);
  CHECK(members() == Strings{"a", "b"});

  SUBCASE("unregisters") {
    second->call(UnregisterClientRequest{.client_id = "b", .consumer_group = group});
  }
  SUBCASE("disconnects") { second.reset(); }
  CHECK(next_notice(*this) == group);
  CHECK(members() == Strings{"a"});
}

TEST_CASE_FIXTURE(Session, "a repeated heartbeat and a broadcast group cause no notice") {
  join("a");
  CHECK(next_notice(*this) == group);
  join("a");
  group += "-broadcast";
  join("a", {}, MessageModel::broadcasting);
  send(message("for all"));
  CHECK(pull(as_member(from(0))).bodies() == Strings{"for all"});

  group += "-not";
  join("a");
  CHECK(next_notice(*this) == group);
}

TEST_CASE_FIXTURE(Session, "each member's pulls follow its own latest subscription") {
  send_tagged(*this, {"a", "b"});
  Peer other_tag = another();
  Peer other_topic = another();
  join("a", {.expression = "a", .version = 1});
  other_tag.join("b", {.expression = "b", .version = 2});
  other_topic.join("c", {.topic = "unrelated", .version = 3});
  CHECK(pull(as_member(from(0), 1)).bodies() == Strings{"a"});
  CHECK(other_tag.pull(as_member(from(0), 2)).bodies() == Strings{"b"});

  CHECK(refuses(as_member(from(0), 4), Code::subscription_not_latest));
  join("a", {.expression = "a||b", .version = 4});
  CHECK(pull(as_member(from(0), 4)).bodies() == Strings{"a", "b"});
}

}  // namespace
}  // namespace ramjet::test
