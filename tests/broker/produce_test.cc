#include <doctest/doctest.h>

#include <filesystem>

#include "protocol/properties.h"
#include "runtime/socket_address.h"
#include "tests/broker/peer.h"
#include "tests/support/frames.h"

namespace ramjet::test {
namespace {

using namespace protocol;

std::string id_of(const RecordView& record) {
  return fmt::format("7F000001{:08X}{:016X}", shared_node().broker_port, record.log_offset);
}

TEST_CASE_FIXTURE(Session, "a message arrives as it was sent, with the broker's stamps added") {
  const std::string body = noise(1000);
  const std::string properties = properties_of(
      {"TAGS", "new", "UNIQ_KEY", "K1", "POP_CK", "stale", "note", "\"caf\u00e9\"\n"});
  SendRequest request = message(body, 2, properties);
  request.flag = 7;
  request.sys_flag = sys_flag::compressed;
  request.born_time_ms = 1234;
  request.reconsume_times = 3;
  const std::int64_t before = wall_time_ms();
  const Receipt receipt = send(request);
  CHECK(receipt.queue_id == 2);
  CHECK(receipt.queue_offset == 0);
  CHECK(receipt.unique_key == "K1");

  const Pulled pulled = pull(from(0, 2));
  REQUIRE(pulled.bodies() == Strings{body});
  const RecordView& record = pulled.records[0];
  CHECK(receipt.message_id == id_of(record));
  CHECK(record.topic == topic);
  CHECK(record.queue_id == 2);
  CHECK(record.flag == 7);
  CHECK(record.sys_flag == sys_flag::compressed);
  CHECK(record.born_time_ms == 1234);
  CHECK(record.born_host.port == SocketAddress::of_local_end(descriptor()).port());
  CHECK(record.reconsume_times == 3);
  CHECK(record.store_time_ms >= before);
  CHECK(record.store_time_ms <= wall_time_ms());
  const Properties stored(record.properties);
  CHECK(stored.find("note") == "\"caf\u00e9\"\n");
  CHECK(stored.find("UNIQ_KEY") == "K1");
  CHECK(stored.find("CLUSTER") == "DefaultCluster");
  CHECK(stored.find("POP_CK") == "");
}

TEST_CASE_FIXTURE(Session, "a tag with no separator after it stays whole, and a key is supplied") {
  const Receipt receipt = send(message("body", 0, "WAIT\001false\002TAGS\001last"));
  const Pulled pulled = pull(from(0, 0, "last"));
  const Properties stored(pulled.records.at(0).properties);
  CHECK(stored.find("TAGS") == "last");
  CHECK(stored.find("UNIQ_KEY") == receipt.unique_key);
  CHECK(receipt.unique_key != "");
  CHECK(send(message("body")).unique_key != receipt.unique_key);
}

TEST_CASE_FIXTURE(Session, "pipelined and one-way sends keep their order in every queue") {
  constexpr int count = 120;
  for (int i = 0; i < count; ++i) {
    const std::string body = std::to_string(i);
    if (i % 3 == 0) {
      send_one_way(message(body, i % 4));
    } else {
      start(message(body, i % 4));
    }
  }
  const std::int32_t first_opaque = last_opaque() - count + 1;
  for (int i = 0; i < count; ++i) {
    if (i % 3 != 0) CHECK(Receipt(reply_to(first_opaque + i)).queue_offset == i / 4);
  }
  for (int queue = 0; queue < 4; ++queue) {
    Strings sent;
    for (int i = queue; i < count; i += 4) sent.push_back(std::to_string(i));
    CHECK(pull(from(0, queue)).bodies() == sent);
  }
  CHECK(replies_held() == 0);
}

TEST_CASE_FIXTURE(Session, "a batch takes consecutive offsets, under any send code") {
  const Strings bodies = {"a", "bb", "ccc"};
  const std::string batch = batch_of(bodies, "TAGS\001last");
  std::int64_t offset = 0;
  for (const RequestCode code :
       {RequestCode::send_batch_message, RequestCode::send_message_v2, RequestCode::send_message}) {
    const Receipt receipt(exchange(as_batch(message(batch)), code));
    CHECK(receipt.queue_offset == offset);
    const Pulled pulled = pull(from(offset, 0, "last"));
    REQUIRE(pulled.bodies() == bodies);
    CHECK(receipt.message_id == fmt::format("{},{},{}", id_of(pulled.records[0]),
                                            id_of(pulled.records[1]), id_of(pulled.records[2])));
    CHECK(Properties(pulled.records[2].properties).find("TAGS") == "last");
    offset += 3;
  }
}

TEST_CASE_FIXTURE(Session, "a send may leave the queue to the broker") {
  const Receipt receipt = send(message("anywhere", -1));
  CHECK(pull(from(0, receipt.queue_id)).bodies() == Strings{"anywhere"});
}

TEST_CASE_FIXTURE(Session, "the VIP port serves too, and a binary header is answered in kind") {
  Peer vip(shared_node().broker_port - 2, Encoding::binary);
  const Reply reply = vip.exchange(message("vip"));
  CHECK(reply.frame().header.encoding == Encoding::binary);
  CHECK(Receipt(reply).queue_offset == 0);
  CHECK(vip.pull(from(0)).bodies() == Strings{"vip"});
}

TEST_CASE_FIXTURE(Session, "sends in the Go and C++ clients' dialects are stored") {
  send_bytes(test::frame_of(
      R"({"code":10,"language":"GO","version":317,"opaque":901,"flag":0,"remark":"","extFields":{)"
      R"("batch":"false","bornTimestamp":"1","defaultTopic":"TBW102","defaultTopicQueueNums":"4",)"
      R"("flag":"0","maxReconsumeTimes":"0","producerGroup":"p","properties":"","queueId":"0",)"
      R"("reconsumeTimes":"0","sysFlag":"0","unitMode":"false","topic":")" +
          topic + "\"}}",
      "go"));
  send_bytes(test::frame_of(
      R"({"code":310,"extFields":{"AccessKey":"","OnsChannel":"ALIYUN","Signature":"x","a":"p",)"
      R"("c":"TBW102","d":4,"e":0,"f":0,"g":"1","h":0,"i":"WAIT\u0001true\u0002","j":0,)"
      R"("k":"false","m":"true","b":")" +
          topic + R"("},"flag":0,"language":"CPP","opaque":902,"remark":"","version":333})" + "\n",
      batch_of({"c", "++"})));
  CHECK(Receipt(reply_to(901)).queue_offset == 0);
  CHECK(Receipt(reply_to(902)).queue_offset == 1);
  CHECK(pull(from(0)).bodies() == Strings{"go", "c", "++"});
}

TEST_CASE_FIXTURE(Session,
                  "a body of the largest size goes through, and a bad send stores nothing") {
  const std::string largest = noise(4_MiB);
  CHECK(refuses(message(largest + "x"), Code::message_illegal, "4194304"));
  CHECK(refuses(as_batch(message(batch_of({largest}))), Code::message_illegal, "4194304"));
  CHECK(refuses(message(""), Code::message_illegal, "empty"));
  CHECK(refuses(message("x", 0, properties_of({"big", std::string(32767, 'x')})),
                Code::message_illegal, "properties"));
  CHECK(refuses(message("x", 4), Code::invalid_parameter, "queue"));
  CHECK(refuses(as_batch(message(batch_of({"a", "b"}) + "torn")), Code::message_illegal, "batch"));

  CHECK(send(message(largest)).queue_offset == 0);
  CHECK((pull(from(0)).bodies() == Strings{largest}));
}

TEST_CASE_FIXTURE(Session, "a batch with a delayed or transactional message is refused whole") {
  for (const std::string& held :
       {properties_of({"DELAY", "1"}), properties_of({"TIMER_DELAY_SEC", "5"}),
        properties_of({"TIMER_DELAY_MS", "5"}), properties_of({"TRAN_MSG", "true"}),
        properties_of({"TIMER_DELIVER_MS", std::to_string(wall_time_ms() + 1h / 1ms)})}) {
    CAPTURE(held);
    CHECK(refuses(as_batch(message(batch_of({"plain"}) + batch_of({"held"}, held))),
                  Code::message_illegal));
    CHECK(refuses(as_batch(message(batch_of({"plain"}), 0, held)), Code::message_illegal));
  }
  send(message("plain", 0, properties_of({"DELAY", "0", "TRAN_MSG", "false"})));
  CHECK(pull(from(0)).bodies() == Strings{"plain"});
}

TEST_CASE_FIXTURE(Session, "the broker's own properties are removed from what a client sends") {
  const Strings names = {"REAL_TOPIC",
                         "REAL_QID",
                         "TIMER_ROLL_TIMES",
                         "TIMER_DEL_UNIQKEY",
                         "TRANSACTION_CHECK_TIMES",
                         "__transactionId__"};
  std::string properties = properties_of({"first", "kept"});
  for (const std::string& name : names) properties += properties_of({name, "1", name, "2"});
  properties += properties_of({"last", "kept"});
  send(message("single", 0, properties));
  send(as_batch(message(batch_of({"batched"}, properties))));

  const Pulled pulled = pull(from(0));
  REQUIRE(pulled.bodies() == Strings{"single", "batched"});
  for (const RecordView& record : pulled.records) {
    const Properties stored(record.properties);
    for (const std::string& name : names) CHECK_MESSAGE(stored.find(name) == "", name);
    CHECK(stored.find("first") == "kept");
    CHECK(stored.find("last") == "kept");
  }
}

TEST_CASE_FIXTURE(Session, "an unknown request code and a bad field are refused by name") {
  for (const int code : {200070, -1}) {
    CHECK(is_refusal(exchange(HeartbeatRequest{}, RequestCode{code}),
                     Code::request_code_not_supported, std::to_string(code)));
  }
  send_bytes(
      test::frame_of(R"({"code":30,"opaque":901,"extFields":{"topic":"t","queueId":"one"}})"));
  CHECK(is_refusal(reply_to(901), Code::invalid_parameter, "queueId"));
  CHECK(refuses(GetMaxOffsetRequest{}, Code::invalid_parameter, "topic"));
  CHECK(refuses(HeartbeatRequest{"{\"clientID\":"}, Code::invalid_parameter));
  CHECK(refuses(CreateTopicRequest{.topic = topic, .read_queues = -1, .write_queues = 1},
                Code::invalid_parameter));
  CHECK(refuses(CreateTopicRequest{.topic = topic, .read_queues = 1, .write_queues = INT32_MAX},
                Code::invalid_parameter));
}

TEST_CASE_FIXTURE(Session, "no name leads out of the store directory") {
  using namespace std::string_literals;
  const std::string outside = shared_node().directory / "escaped";
  for (const std::string& name : {"../../escaped"s, outside, ".."s, "escaped\0x"s,
                                  "%RETRY%/../../../escaped"s, std::string(128, 'x')}) {
    CAPTURE(name);
    topic = group = name;
    CHECK(refuses(message("x"), Code::invalid_parameter));
    CHECK(refuses(CreateTopicRequest{.topic = name, .read_queues = 1, .write_queues = 1},
                  Code::invalid_parameter));
    CHECK(refuses(CreateGroupRequest{to_json(GroupConfig{.name = name})}, Code::invalid_parameter));
    CHECK(exchange(from(0)).code() != Code::success);
    exchange(DeleteTopicRequest{name});
  }
  CHECK_FALSE(std::filesystem::exists(outside));
  CHECK(std::filesystem::exists(shared_node().directory / "data/commitlog"));
}

TEST_CASE("a broker that is closed to readers and writers says so in its routes") {
  Node node({{"broker.readable", "false"}, {"broker.writable", "false"}});
  Peer peer(node.start());
  peer.call(
      CreateTopicRequest{.topic = peer.topic, .read_queues = 1, .write_queues = 1, .order = true});
  CHECK(route_of(node, peer.topic).queues.at(0).permission == 0);
  CHECK(peer.refuses(peer.message("x"), Code::no_permission, "not writable"));
  CHECK(peer.refuses(peer.from(0), Code::no_permission, "not readable"));
}

}  // namespace
}  // namespace ramjet::test
