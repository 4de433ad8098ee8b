#include <doctest/doctest.h>

#include <random>
#include <string>

#include "protocol/bodies/catalog.h"
#include "protocol/bodies/clients.h"
#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/references.h"
#include "protocol/bodies/registration.h"
#include "protocol/bodies/routes.h"
#include "protocol/codes.h"
#include "tests/support/samples.h"

namespace ramjet::protocol {
namespace {

using doctest::Contains;

template <typename T>
doctest::String complaint_of(const Result<T>& result) {
  if (result) return "";
  CHECK(result.error().code == ResponseCode::invalid_parameter);
  return result.error().message.c_str();
}

const Heartbeat sample_heartbeat{
    .client_id = "10.0.0.1@1",
    .producer_groups = {"p"},
    .consumers = {
        {.group = "g",
         .consume_type = ConsumeType::actively,
         .message_model = MessageModel::broadcasting,
         .consume_from = ConsumeFrom::first_offset,
         .subscriptions = {{.topic = "t", .expression = "a || b", .version = 1700000000000}}}}};

const BrokerData sample_broker{.cluster = "c", .name = "b", .addresses = {{0, "h:1"}, {1, "h:2"}}};

TEST_CASE("a heartbeat is read and written as Java's") {
  CHECK(parse_heartbeat(test::java_heartbeat) == sample_heartbeat);
  CHECK(to_json(sample_heartbeat) == test::java_heartbeat);
}

TEST_CASE("the C++ client's heartbeat has ordinals, a quoted version and gaps") {
  CHECK(parse_heartbeat(test::cpp_heartbeat) == sample_heartbeat);
}

TEST_CASE("the Go client's heartbeat has unknown enums, nulls and unescaped tags") {
  const Heartbeat heartbeat = parse_heartbeat(test::go_heartbeat).value();
  const ConsumerData& consumer = heartbeat.consumers.at(0);
  CHECK(consumer.message_model == MessageModel::broadcasting);
  CHECK(consumer.consume_from == ConsumeFrom::last_offset);
  CHECK(consumer.subscriptions.at(0) ==
        Subscription{.topic = "t", .expression = "a\"b", .version = 5});
}

TEST_CASE("a bad body is refused with the cause") {
  CHECK(complaint_of(parse_heartbeat("")) == "bad heartbeat: it is empty");
  CHECK(complaint_of(parse_heartbeat("[]")) == "bad heartbeat: it is not an object");
  CHECK(complaint_of(parse_heartbeat("{}")) == R"(bad heartbeat: "clientID" is missing)");
  CHECK(complaint_of(parse_heartbeat("{\"a\":\"\xFF\"}")) == Contains("not JSON"));
  CHECK(complaint_of(parse_topic_config(R"({"perm":"rw"})")) == Contains(R"("perm" has "rw")"));
  CHECK(complaint_of(parse_topic_config(R"({"perm":2147483648})")) == Contains("32-bit"));
  CHECK(complaint_of(parse_topic_config(R"({"attributes":[]})")) == Contains("not an object"));
  CHECK(complaint_of(parse_route(R"({"queueDatas":{}})")) == Contains("not an array"));
  CHECK(complaint_of(parse_topic_table("{}")) == Contains("topicConfigTable"));
  CHECK(complaint_of(parse_consumer_offset_table(R"({"offsetTable":{"t":{}}})")) ==
        Contains("topic@group"));
}

TEST_CASE("a body that is too deep or too full is refused before it is built") {
  CHECK(complaint_of(parse_route(std::string(100'000, '['))) == Contains("deep"));
  const auto read = [](std::string_view text) {
    return read_json("list", text, 4, [](const JsonValue&) {});
  };
  CHECK(read(R"({"a":[1,2,",,,"]})"));
  CHECK(complaint_of(read(R"({"a":[1,2,3,4]})")) == Contains("over 4 values"));
}

TEST_CASE("a group is refused unless it can be read back from the table that it is saved in") {
  const auto nested = [](std::size_t depth) {
    return parse_group_config(R"({"groupName":"g","x":)" + std::string(depth, '[') +
                              std::string(depth, ']') + "}");
  };
  const GroupTable table{.groups = {nested(max_kept_depth).value()}};
  CHECK(parse_group_table(to_json(table)) == table);
  CHECK(complaint_of(nested(max_kept_depth + 1)) == Contains(R"("x" nests more than 16 deep)"));
}

TEST_CASE("a reference is absent whatever nulls go with it, and stays if it leads nowhere") {
  CHECK(parse_key_values(R"({"table":{"$ref":"$.x","a":null}})") == KeyValues{});
  const std::string dangling = R"({"a":[1],"b":{"$ref":"$.a[99999999999999999999999]"}})";
  CHECK(resolve_references(dangling) == dangling);
}

TEST_CASE("an object as a key is read as its text") {
  std::map<std::string, std::int64_t> offsets;
  REQUIRE(read_json("table", R"({"t":{{"a":"}:","q":0}:5, {"a":"b"}:6}})", max_json_values,
                    [&](const JsonValue& json) { json["t"].read(offsets); }));
  CHECK(offsets == decltype(offsets){{R"({"a":"}:","q":0})", 5}, {R"({"a":"b"})", 6}});
}

TEST_CASE("a damaged body never throws, and what still parses survives a round trip") {
  std::mt19937 random(3);
  int parsed = 0;
  for (int round = 0; round < 500; ++round) {
    std::string text(test::java_heartbeat);
    text[random() % text.size()] = "\"\\{}[],:0\xFF"[random() % 11];
    if (const auto heartbeat = parse_heartbeat(text)) {
      CHECK(parse_heartbeat(to_json(*heartbeat)) == *heartbeat);
      ++parsed;
    }
  }
  CHECK(parsed > 0);
}

TEST_CASE("the small client bodies have RocketMQ's member names") {
  const std::string queue = R"({"brokerName":"b","queueId":2,"topic":"t"})";
  const QueueLocks locks{.group = "g", .client_id = "c", .queues = {{"t", "b", 2}}};
  CHECK(to_json(locks) == R"({"clientId":"c","consumerGroup":"g","mqSet":[)" + queue + "]}");
  CHECK(parse_queue_locks(to_json(locks)) == locks);

  const LockedQueues locked{locks.queues};
  CHECK(to_json(locked) == R"({"lockOKMQSet":[)" + queue + "]}");
  CHECK(parse_locked_queues(to_json(locked)) == locked);

  const ConsumerList list{{"a", "b"}};
  CHECK(to_json(list) == R"({"consumerIdList":["a","b"]})");
  CHECK(parse_consumer_list(to_json(list)) == list);

  const ClientConfig config{"c", "g", {"t", "a > 1", "SQL92"}};
  CHECK(parse_client_config(to_json(config)) == config);
}

TEST_CASE("a topic table keeps attributes and the catalog offset, and tolerates references") {
  const TopicTable table{.version = {3, 0, 9},
                         .topics = {{.name = "t", .order = true, .attributes = {{"k", "v"}}}},
                         .catalog_offset = 77};
  CHECK(to_json(table) ==
        R"({"dataVersion":{"counter":3,"stateVersion":0,"timestamp":9},"ramjetCatalogOffset":77,)"
        R"("topicConfigTable":{"t":{"attributes":{"k":"v"},"order":true,"perm":6,)"
        R"("readQueueNums":16,"topicFilterType":"SINGLE_TAG","topicName":"t","topicSysFlag":0,)"
        R"("writeQueueNums":16}}})");
  CHECK(parse_topic_table(to_json(table)) == table);
  CHECK(parse_topic_config(to_json(table.topics[0])) == table.topics[0]);
  CHECK(parse_topic_table(R"({"topicConfigTable":{"t":{"attributes":{"$ref":"$.x"}}}})") ==
        TopicTable{.topics = {{.name = "t"}}});
}

TEST_CASE("a group has RocketMQ's defaults, and keeps members that Ramjet does not model") {
  CHECK(to_json(GroupConfig{.name = "g"}) ==
        R"({"attributes":{},"brokerId":0,"consumeBroadcastEnable":true,"consumeEnable":true,)"
        R"("consumeFromMinEnable":true,"consumeMessageOrderly":false,"consumeTimeoutMinute":15,)"
        R"("groupName":"g","groupSysFlag":0,"notifyConsumerIdsChangedEnable":true,)"
        R"("retryMaxTimes":16,"retryQueueNums":1,"whichBrokerWhenConsumeSlowly":1,)"
        R"("groupRetryPolicy":{"type":"CUSTOMIZED"}})");

  const GroupConfig group =
      parse_group_config(R"({"groupName":"g","retryMaxTimes":3,"novel":[1,"x"],)"
                         R"("groupRetryPolicy":{"type":"EXPONENTIAL"}})")
          .value();
  CHECK(group.retry_max_times == 3);
  CHECK(to_json(group).ends_with(R"("groupRetryPolicy":{"type":"EXPONENTIAL"},"novel":[1,"x"]})"));

  const GroupTable table{.groups = {group}, .forbidden = {{"g", {{"t", 4}}}}, .catalog_offset = 0};
  CHECK(parse_group_table(to_json(table)) == table);
}

TEST_CASE("consumer offsets have bare queue ids, as in RocketMQ's file") {
  const ConsumerOffsetTable table{.entries = {{"t", "g", {{0, 12}, {10, 5'000'000'000}}}}};
  CHECK(to_json(table).ends_with(R"("offsetTable":{"t@g":{0:12,10:5000000000}}})"));
  CHECK(parse_consumer_offset_table(
            "{\n\t\"offsetTable\":{\n\t\t\"t@g\":{0:12,\n\t\t\t10:5000000000\n\t\t}\n\t}\n}") ==
        table);
}

TEST_CASE("a route's broker ids are bare or quoted, and read either way") {
  const Route route{.brokers = {sample_broker}, .queues = {{"b", 4, 8, 6, 0}}};
  CHECK(to_json(route, false) ==
        R"({"brokerDatas":[{"brokerAddrs":{0:"h:1",1:"h:2"},"brokerName":"b","cluster":"c",)"
        R"("enableActingMaster":false}],"filterServerTable":{},"queueDatas":[{"brokerName":"b",)"
        R"("perm":6,"readQueueNums":4,"topicSysFlag":0,"writeQueueNums":8}]})");
  CHECK(to_json(route, true).find(R"({"0":"h:1","1":"h:2"})") != std::string::npos);
  CHECK(parse_route(to_json(route, false)) == route);
  CHECK(parse_route(to_json(route, true)) == route);
}

TEST_CASE("the name server's other bodies survive a round trip") {
  const ClusterInfo info{.brokers = {{"b", sample_broker}}, .clusters = {{"c", {"b"}}}};
  CHECK(parse_cluster_info(to_json(info)) == info);
  const MemberGroup members{"c", "b", sample_broker.addresses};
  CHECK(parse_member_group(to_json(members)) == members);
  const TopicList topics{{"a", "b"}, "h:1"};
  CHECK(parse_topic_list(to_json(topics)) == topics);
  const KeyValues values{{{"k\"", "é\n"}, {"$ref", "x"}}};
  CHECK(parse_key_values(to_json(values)) == values);
}

TEST_CASE("a registration survives a round trip, plain and compressed") {
  const TopicTable table{.version = {1, 2, 3},
                         .topics = {{.name = "a", .read_queues = 1, .permission = 4},
                                    {.name = "b", .write_queues = 8, .filter_type = "MULTI_TAG"}}};
  for (const bool compressed : {false, true}) {
    const std::string body = encode_registration(table, compressed);
    CHECK(parse_registration(body, compressed) == table);
    CHECK(parse_registration(body, !compressed).has_value() == compressed);
    for (std::size_t size = 0; size < body.size(); size += 7) {
      CHECK_FALSE(parse_registration(body.substr(0, size), compressed));
    }
  }
}

TEST_CASE("a registration that inflates past the limit is refused") {
  const TopicTable table{.topics = {{.name = std::string(max_inflated_registration_bytes, 'a')}}};
  CHECK(complaint_of(parse_registration(encode_registration(table, true), true)) ==
        Contains("inflates to over"));
}

}  // namespace
}  // namespace ramjet::protocol
