#include <doctest/doctest.h>

#include "protocol/messages/rewinding.h"
#include "tests/broker/peer.h"
#include "tests/support/eventually.h"
#include "tests/support/frames.h"

namespace ramjet::test {
namespace {

using namespace protocol;

/// Into queue 0, at one time, which it yields once that has passed.
std::int64_t send_three(Peer& peer) {
  const std::int64_t first = peer.send_batch({"a", "b", "c"}).queue_offset;
  const std::int64_t time_ms = peer.pull(peer.from(first)).records.at(0).store_time_ms;
  REQUIRE(eventually([&] { return wall_time_ms() > time_ms; }));
  return time_ms;
}

ResetOffsetRequest to_time(const Peer& peer, std::int64_t time_ms, bool force = false) {
  return {peer.topic, peer.group, time_ms, force};
}

ResetOffsetRequest to_offset(const Peer& peer, std::int64_t offset, std::int32_t queue_id = 0) {
  return {.topic = peer.topic, .group = peer.group, .queue_id = queue_id, .offset = offset};
}

/// Of the first queues, as fastjson writes it.
std::string table_of(const Peer& peer, const std::vector<int>& offsets) {
  std::string table;
  for (std::size_t id = 0; id < offsets.size(); ++id) {
    table += fmt::format(R"({}{{"brokerName":"broker-a","queueId":{},"topic":"{}"}}:{})",
                         id > 0 ? "," : "", id, peer.topic, offsets[id]);
  }
  return "{" + table + "}";
}

std::string reset_body(const Peer& peer, const std::vector<int>& offsets) {
  return R"({"offsetTable":)" + table_of(peer, offsets) + "}";
}

void join_as(Peer& peer, const std::string& client_id, const char* language, int version) {
  const Heartbeat heartbeat{.client_id = client_id, .consumers = {{.group = peer.group}}};
  peer.send_bytes(test::frame_of(
      fmt::format(R"({{"code":34,"language":"{}","version":{},"opaque":-1}})", language, version),
      to_json(heartbeat)));
  Peer::require_success(peer.reply_to(-1));
}

/// Passes over rebalance notices.
Reply next_order(Peer& peer, RequestCode code) {
  for (;;) {
    Reply request = peer.next_request();
    if (request.frame().header.request_code() == code) return request;
  }
}

TEST_CASE_FIXTURE(Session, "a reset by time goes to the first message since, or the queue's end") {
  send_three(*this);
  const std::int64_t time_ms = send_three(*this);
  CHECK(call(to_time(*this, time_ms)).body == reset_body(*this, {3, 0, 0, 0}));
  CHECK(committed() == 3);
  CHECK(call(to_time(*this, time_ms + 1)).body == reset_body(*this, {6, 0, 0, 0}));
  CHECK(call(to_time(*this, 0)).body == reset_body(*this, {0, 0, 0, 0}));
  CHECK(call(to_time(*this, -1)).body == reset_body(*this, {6, 0, 0, 0}));
}

TEST_CASE_FIXTURE(Session, "a reset by offset moves one queue, and stays within it") {
  send_three(*this);
  CHECK(call(to_offset(*this, 4)).body == reset_body(*this, {3}));
  CHECK(call(to_offset(*this, 1)).body == reset_body(*this, {1}));
  CHECK(refuses(to_offset(*this, 5), Code::system_error, "0 to 3"));
  CHECK(refuses(to_offset(*this, -2), Code::system_error, "0 to 3"));
  CHECK(refuses(to_offset(*this, 0, 4), Code::invalid_parameter, "4 read queues"));
  CHECK(refuses(ResetOffsetRequest{"absent", group}, Code::topic_not_exist, "absent"));
  CHECK(refuses(ResetOffsetRequest{topic, "absent"}, Code::subscription_group_not_exist, "absent"));
  CHECK(committed() == 1);
  CHECK(committed(1) == -1);
}

TEST_CASE_FIXTURE(Session,
                  "a consumer is told of a reset once, and its stale commits are ignored") {
  send_three(*this);
  call(to_offset(*this, 1));
  commit(3);
  CHECK(pull(committing(from(3), 3)).outcome() == "21 OFFSET_RESET, next 1");
  commit(3);
  CHECK(committed() == 1);
  CHECK(pull(from(1)).bodies() == Strings{"b", "c"});
  commit(2);
  CHECK(committed() == 2);
}

TEST_CASE_FIXTURE(Session, "a consumer that starts after a reset is not interrupted") {
  send_three(*this);
  call(to_offset(*this, 1));
  CHECK(pull(from(committed())).bodies() == Strings{"b", "c"});
  commit(3);
  CHECK(committed() == 3);

  // One that is there by chance may hold messages that it should skip.
  call(to_time(*this, -1));
  CHECK(pull(from(3)).outcome() == "21 OFFSET_RESET, next 3");
}

TEST_CASE_FIXTURE(Session, "a reset wakes each of the group's parked pulls, and no other group's") {
  send_three(*this);
  Peer stranger = another();
  stranger.group += "-other";
  stranger.create_group();
  const std::int32_t undisturbed = stranger.park(stranger.from(3));
  Peer former_owner = another();
  PullRequest by_sql = from(3, 0, "a > 1");
  by_sql.expression_type = "SQL92";
  const std::int32_t left_over = former_owner.park(by_sql);
  const std::int32_t first = park(from(3));
  const std::int32_t second = park(from(3));

  call(to_offset(*this, 0));
  CHECK(Pulled(former_owner.reply_to(left_over)).outcome() == "21 OFFSET_RESET, next 0");
  CHECK(Pulled(reply_to(first)).outcome() == "21 OFFSET_RESET, next 0");
  CHECK(Pulled(reply_to(second)).outcome() == "21 OFFSET_RESET, next 0");
  send(message("d"));
  CHECK(Pulled(stranger.reply_to(undisturbed)).bodies() == Strings{"d"});
}

TEST_CASE_FIXTURE(Session, "every member of a broadcast group is told of a reset, once") {
  send_three(*this);
  Peer second = another();
  join("a", {}, MessageModel::broadcasting);
  second.join("b", {}, MessageModel::broadcasting);
  call(to_offset(*this, 2));
  for (Peer* member : {static_cast<Peer*>(this), &second}) {
    CHECK(member->pull(from(3)).outcome() == "21 OFFSET_RESET, next 2");
    CHECK(member->pull(from(2)).bodies() == Strings{"c"});
  }
}

TEST_CASE_FIXTURE(Session, "a reset does not outlive its group") {
  send_three(*this);
  call(to_offset(*this, 2));
  call(DeleteGroupRequest{group, true});
  create_group();
  CHECK(pull(from(0)).records.size() == 3);
}

TEST_CASE("an answered reset survives kill -9") {
  Node node(Settings{{"broker.offset_save_interval", "1h"}});
  Peer peer(node.start());
  peer.create_topic();
  send_three(peer);
  peer.call(to_offset(peer, 2));
  node.crash();
  CHECK(Peer(node.start()).committed() == 2);
}

TEST_CASE("a reset through the clients reaches each in the shape that its language needs") {
  Node node(Settings{{"broker.server_side_reset", "false"}});
  Peer tool(node.start());
  tool.create_topic(1);
  send_three(tool);
  CHECK(tool.refuses(to_time(tool, 0), Code::consumer_not_online, tool.group));

  Peer java(node.broker_port);
  Peer cpp(node.broker_port);
  join_as(java, "a", "JAVA", 409);
  join_as(cpp, "b", "CPP", 333);
  CHECK(tool.refuses(to_time(tool, 0), Code::system_error, "no offset"));
  tool.commit(2);
  const auto check_reset = [&](const ResetOffsetRequest& request, int offset) {
    CHECK(tool.call(request).body == reset_body(tool, {offset}));
    const Reply order = next_order(java, RequestCode::reset_consumer_client_offset);
    CHECK(order.frame().header.is_one_way());
    CHECK(Peer::decoded<ResetClientOffsetRequest>(order).time_ms == request.time_ms);
    CHECK(order.frame().body == reset_body(tool, {offset}));
    CHECK(next_order(cpp, RequestCode::reset_consumer_client_offset).frame().body ==
          fmt::format(R"({{"offsetTable":[{{"brokerName":"broker-a","offset":{},)"
                      R"("queueId":0,"topic":"orders"}}]}})",
                      offset));
  };
  check_reset(to_time(tool, 0), 0);
  check_reset(to_time(tool, -1), 2);
  check_reset(to_time(tool, -1, true), 3);
  check_reset(to_offset(tool, 1), 1);
  CHECK(tool.committed() == 2);

  join_as(cpp, "b", "CPP", 27);
  CHECK(tool.refuses(to_time(tool, 0), Code::system_error, "too old"));
}

TEST_CASE_FIXTURE(Session, "a group's status is what its members say, less those that do not") {
  CHECK(refuses(GetGroupStatusRequest{topic, group, ""}, Code::system_error, "no consumer online"));
  Peer java = another();
  Peer cpp = another();
  std::optional<Peer> other = another();
  join_as(java, "a", "JAVA", 513);
  join_as(cpp, "b", "CPP", 333);
  join_as(*other, "c", "GO", 317);
  const auto answer = [&](Peer& member, const std::string& table) {
    const Reply question = next_order(member, RequestCode::get_consumer_status_from_client);
    CHECK(Peer::decoded<GetMemberStatusRequest>(question).topic == topic);
    member.send_bytes(test::frame_of(
        fmt::format(R"({{"code":0,"flag":1,"opaque":{}}})", question.frame().header.opaque),
        R"({"consumerTable":{},"messageQueueTable":)" + table + "}"));
  };

  GetGroupStatusRequest request{.topic = topic, .group = group};
  SUBCASE("one is named") { request.client_id = "a"; }
  const std::int32_t asked = start(request);
  answer(java, table_of(*this, {7, 8}));
  if (request.client_id.empty()) {
    SUBCASE("one talks nonsense") { answer(*other, R"({"queue":1})"); }
    SUBCASE("one disconnects") { other.reset(); }
  }
  CHECK(reply_to(asked).frame().body ==
        R"({"consumerTable":{"a":)" + table_of(*this, {7, 8}) + R"(},"messageQueueTable":{}})");
}

}  // namespace
}  // namespace ramjet::test
