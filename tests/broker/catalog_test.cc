// How topics and groups are made, changed and deleted.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>

#include "protocol/messages/admin.h"
#include "tests/broker/held.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;

bool lists_once(const Strings& names, const std::string& name) {
  return std::ranges::count(names, name) == 1;
}

TEST_CASE_FIXTURE(Session,
                  "a topic's route is there as soon as its creation or change is answered") {
  const Route route = route_of(shared_node(), topic);
  CHECK(route.queues == std::vector<QueueData>{{"broker-a", 4, 4, 6}});
  CHECK(route.brokers.at(0).addresses.at(0) == loopback(shared_node().broker_port));

  send(message("kept"));
  create_topic(9, 7);
  CHECK(route_of(shared_node(), topic).queues == std::vector<QueueData>{{"broker-a", 9, 9, 7}});
  CHECK(topic_config(topic) ==
        TopicConfig{.name = topic, .read_queues = 9, .write_queues = 9, .permission = 7});
  CHECK(another().send(message("new", 8)).queue_id == 8);
  CHECK(pull(from(0)).bodies() == Strings{"kept"});
}

TEST_CASE_FIXTURE(Session, "a deleted topic takes its messages, offsets and parked pulls along") {
  send(message("old"));
  commit(1);
  const std::int32_t parked = park(from(1));
  another().call(DeleteTopicRequest{topic});
  CHECK(reply_to(parked).code() != Code::success);
  CHECK_FALSE(lists_once(all_topics(), topic));
  CHECK(refuses(GetTopicRequest{topic}, Code::topic_not_exist, topic));
  CHECK(refuses(from(0), Code::topic_not_exist, topic));

  create_topic();
  CHECK(committed() == -1);
  CHECK(send(message("new")).queue_offset == 0);
  CHECK(pull(from(0)).bodies() == Strings{"new"});
}

TEST_CASE_FIXTURE(Session,
                  "first sends create their topic from the template, and keep their order") {
  topic += "-new";
  SendRequest without_template = message("x");
  without_template.default_topic = "absent";
  CHECK(refuses(without_template, Code::topic_not_exist, topic));

  Peer rival = another();
  const Strings bodies = {"1", "2", "3"};
  for (const std::string& body : bodies) start(message(body));
  rival.send(message("rival", 1));
  for (std::size_t i = 0; i < bodies.size(); ++i) require_success(next_reply().value());
  CHECK(pull(from(0)).bodies() == bodies);
  CHECK(topic_config(topic) == TopicConfig{.name = topic, .read_queues = 4, .write_queues = 4});
  CHECK(eventually([&] { return !route_of(shared_node(), topic).queues.empty(); }));

  topic += "-wide";
  SendRequest wide = message("x");
  wide.default_topic_queues = 100;
  send(wide);
  CHECK(topic_config(topic).write_queues == 8);
}

TEST_CASE_FIXTURE(Session, "system topics cannot be deleted, nor internal ones sent to") {
  CHECK(route_of(shared_node(), "TBW102").queues == std::vector<QueueData>{{"broker-a", 8, 8, 7}});
  for (const char* name : {"TBW102", "SCHEDULE_TOPIC_XXXX", "RMQ_SYS_TRANS_HALF_TOPIC"}) {
    CHECK(exchange(DeleteTopicRequest{name}).code() != Code::success);
    CHECK(lists_once(all_topics(), name));
  }
  for (const char* name : {"SCHEDULE_TOPIC_XXXX", "RMQ_SYS_TRANS_HALF_TOPIC", "rmq_sys_anything"}) {
    topic = name;
    CHECK(refuses(message("x"), Code::no_permission, name));
  }
}

TEST_CASE_FIXTURE(Session, "a group is changed, listed and deleted, with its offsets on request") {
  const GroupConfig changed{.name = group, .retry_max_times = 3};
  create_group(changed);
  CHECK(group_config() == changed);
  CHECK(lists_once(all_groups(), group));

  send(message("x"));
  commit(1);
  call(DeleteGroupRequest{.group = group, .clean_offsets = true});
  CHECK_FALSE(lists_once(all_groups(), group));
  create_group();
  CHECK(committed() == -1);
}

TEST_CASE("with automatic creation off, unknown topics and groups are refused") {
  Node node({{"broker.auto_create_topics", "false"}, {"broker.auto_create_groups", "false"}});
  Peer peer(node.start());
  CHECK(route_of(node, "TBW102").queues.empty());
  CHECK(peer.refuses(peer.message("x"), Code::topic_not_exist, peer.topic));
  peer.create_topic();
  peer.join("a");
  CHECK(peer.members().empty());
  CHECK(peer.refuses(peer.from(0), Code::subscription_group_not_exist, peer.group));
  CHECK(peer.refuses(UpdateConsumerOffsetRequest{peer.group, peer.topic},
                     Code::subscription_group_not_exist, peer.group));
}

TEST_CASE_FIXTURE(Holder, "a ban on reading a topic outlasts a crash, and can be lifted") {
  send(message("m"));
  call(ForbidReadingRequest{.group = group, .topic = topic, .readable = false});
  CHECK(refuses(from(0), Code::no_permission, "may not read"));
  restart(Stop::by_kill);
  CHECK(refuses(from(0), Code::no_permission, "may not read"));
  CHECK(contains(call(ForbidReadingRequest{.group = group, .topic = topic}).body, "false"));
  CHECK(refuses(ForbidReadingRequest{.group = group, .topic = "none", .readable = false},
                Code::topic_not_exist));

  call(ForbidReadingRequest{.group = group, .topic = topic, .readable = true});
  restart(Stop::by_kill);
  CHECK(pull(from(0)).bodies() == Strings{"m"});
}

TEST_CASE_FIXTURE(Session, "a list of topics or groups with one bad entry creates none") {
  const std::string name = topic + "-listed";
  const auto topics = [&](std::string_view last) {
    return CreateTopicsRequest{
        .body = fmt::format(R"({{"topicConfigList":[{{"topicName":"{}"}},{{"topicName":"{}"}}]}})",
                            name, last)};
  };
  CHECK(refuses(topics("../x"), Code::invalid_parameter));
  CHECK(refuses(topics("TBW102"), Code::invalid_parameter, "system topic"));
  CHECK(refuses(GetTopicRequest{name}, Code::topic_not_exist));
  call(topics(name + "2"));
  CHECK(topic_config(name).read_queues == 16);

  CHECK(refuses(
      CreateGroupsRequest{
          .body = fmt::format(
              R"({{"groupConfigList":[{{"groupName":"{}"}},{{"groupName":"a b"}}]}})", name)},
      Code::invalid_parameter));
  CHECK(std::ranges::count(all_groups(), name) == 0);
}

TEST_CASE_FIXTURE(Session, "of two entries for one topic or group in a list, the later wins") {
  // The later ones restate what the broker has.
  call(CreateTopicsRequest{
      .body = fmt::format(R"({{"topicConfigList":[{},{}]}})",
                          to_json(TopicConfig{.name = topic, .read_queues = 2, .write_queues = 2}),
                          to_json(topic_config(topic)))});
  CHECK(topic_config(topic).write_queues == 4);

  const GroupConfig before = group_config();
  call(CreateGroupsRequest{
      .body =
          fmt::format(R"({{"groupConfigList":[{},{}]}})",
                      to_json(GroupConfig{.name = group, .retry_max_times = 3}), to_json(before))});
  CHECK(group_config() == before);
}

}  // namespace
}  // namespace ramjet::test
