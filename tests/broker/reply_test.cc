#include "protocol/messages/request_reply.h"

#include <doctest/doctest.h>

#include <map>
#include <optional>

#include "protocol/properties.h"
#include "tests/broker/peer.h"

namespace ramjet::test {
namespace {

using namespace protocol;

constexpr RequestCode as_reply = RequestCode::send_reply_message_v2;

/// A producer that waits for replies.
class Requester : public Peer {
 public:
  explicit Requester(std::uint16_t port = shared_node().broker_port) : Peer(port) {
    static int requesters = 0;
    const std::string id = fmt::format("requester-{}", ++requesters);
    address = properties_of({"REPLY_TO_CLIENT", id, "CORRELATION_ID", "42"});
    call(HeartbeatRequest{to_json(Heartbeat{.client_id = id, .producer_groups = {"askers"}})});
  }

  void answer(const Reply& push, Code code = Code::success) {
    Buffer frame;
    encode_response(frame, {push.frame().header.opaque}, code, {}, Empty{});
    send_bytes(frame.view());
  }

  /// Acknowledges the next reply, and yields its body.
  std::string take_reply() {
    const Reply push = next_request();
    answer(push);
    return std::string(push.frame().body);
  }

  /// The properties that send a reply here.
  std::string address;
};

/// A node of its own, with one requester and one replier.
struct Pair {
  explicit Pair(Settings settings) : node(std::move(settings)) {
    replier.create_topic();
    replier.create_group();
  }

  std::int32_t start_reply(std::string_view body) {
    return replier.start(replier.message(body, 0, requester.address), as_reply);
  }

  Node node;
  Peer replier{node.start()};
  Requester requester{node.broker_port};
};

TEST_CASE_FIXTURE(Session, "a reply reaches its requester whole, and is stored") {
  for (const RequestCode code : {RequestCode::send_reply_message, as_reply}) {
    // Each new connection goes to the next core.
    Requester requester;
    const std::int64_t offset = max_offset(2);
    const std::string properties = requester.address + properties_of({"REAL_TOPIC", "forged"});
    SendRequest reply = message("pong", 2, properties);
    reply.sys_flag = sys_flag::compressed;
    reply.flag = 7;
    reply.born_time_ms = 1234;
    const std::int64_t before_ms = wall_time_ms();
    const std::int32_t opaque = start(reply, code);

    const Reply push = requester.next_request();
    CHECK(push.frame().header.request_code() == RequestCode::push_reply_message_to_client);
    const auto pushed = decoded<PushReplyRequest>(push);
    CHECK(pushed.body == "pong");
    CHECK(pushed.topic == topic);
    CHECK(pushed.queue_id == 2);
    CHECK(pushed.sys_flag == sys_flag::compressed);
    CHECK(pushed.flag == 7);
    CHECK(pushed.born_time_ms == 1234);
    CHECK(pushed.born_host.starts_with("127.0.0.1:"));
    CHECK(pushed.store_host == fmt::format("127.0.0.1:{}", shared_node().broker_port));
    const Properties seen(pushed.properties);
    CHECK(seen.find("CORRELATION_ID") == "42");
    CHECK(seen.find("REAL_TOPIC").empty());
    CHECK(std::stoll(std::string(seen.find("PUSH_REPLY_TIME"))) >= before_ms);

    requester.answer(push);
    const Receipt receipt(reply_to(opaque));
    CHECK(receipt.queue_id == 2);
    CHECK(receipt.queue_offset == offset);
    const Pulled stored = pull(from(offset, 2));
    REQUIRE(stored.bodies() == Strings{"pong"});
    CHECK(stored.records[0].properties == pushed.properties);
    CHECK(receipt.message_id.ends_with(fmt::format("{:016X}", stored.records[0].log_offset)));
  }
}

TEST_CASE_FIXTURE(Session, "a client can reply to itself, and is served while its answer is due") {
  Requester self;
  self.topic = topic;
  const std::int32_t opaque = self.start(self.message("pong", 0, self.address), as_reply);
  const Reply push = self.next_request();

  CHECK(self.send(self.message("meanwhile")).queue_offset == 1);
  CHECK(self.replies_held() == 0);
  self.answer(push);
  CHECK(Receipt(self.reply_to(opaque)).queue_offset == 0);
}

TEST_CASE_FIXTURE(Session, "a reply that misses its requester is an error, and is stored anyway") {
  const auto fails = [&](std::int32_t opaque, std::string_view cause) {
    return is_refusal(reply_to(opaque), Code::system_error, cause);
  };
  CHECK(fails(start(message("unaddressed"), as_reply), "REPLY_TO_CLIENT"));
  const std::string stranger = properties_of({"REPLY_TO_CLIENT", "stranger"});
  CHECK(fails(start(message("unknown", 0, stranger), as_reply), "no such producer"));

  std::optional<Requester> requester(std::in_place);
  const std::int32_t refused = start(message("refused", 0, requester->address), as_reply);
  requester->answer(requester->next_request(), Code::system_busy);
  CHECK(fails(refused, "answered with code 2"));

  const std::int32_t abandoned = start(message("abandoned", 0, requester->address), as_reply);
  requester->next_request();
  requester.reset();
  CHECK(fails(abandoned, "closed"));

  CHECK(pull(from(0)).bodies() == Strings{"unaddressed", "unknown", "refused", "abandoned"});
}

TEST_CASE_FIXTURE(Session, "a reply that breaks a send's rules is neither pushed nor stored") {
  Requester requester;
  const SendRequest good = message("good", 0, requester.address);
  const auto refuses_with = [&](auto SendRequest::* member, const auto& value, Code code,
                                std::string_view cause) {
    SendRequest reply = good;
    reply.*member = value;
    return is_refusal(exchange(reply, as_reply), code, cause);
  };
  using Send = SendRequest;
  CHECK(refuses_with(&Send::topic, "nowhere", Code::topic_not_exist, "nowhere"));
  CHECK(refuses_with(&Send::topic, "../a", Code::invalid_parameter, "topic"));
  CHECK(refuses_with(&Send::topic, "SCHEDULE_TOPIC_XXXX", Code::no_permission, "SCHEDULE"));
  CHECK(refuses_with(&Send::queue_id, 4, Code::invalid_parameter, "no queue 4"));
  CHECK(refuses_with(&Send::producer_group, std::string(256, 'g'), Code::invalid_parameter, "255"));
  CHECK(refuses_with(&Send::body, "", Code::message_illegal, "takes 0 bytes"));
  CHECK(refuses_with(&Send::body, std::string(4_MiB + 1, 'x'), Code::message_illegal,
                     "broker.max_message_size"));
  CHECK(refuses_with(&Send::batch, true, Code::message_illegal, "batch"));
  CHECK(refuses_with(&Send::sys_flag, sys_flag::transaction_commit, Code::message_illegal,
                     "transaction"));
  for (const Strings& property :
       {Strings{"DELAY", "1"}, Strings{"TIMER_DELAY_MS", "5"}, Strings{"TRAN_MSG", "true"},
        Strings{"__LITE_TOPIC", "a"}, Strings{"long", std::string(max_properties_bytes, 'x')},
        Strings{"zeros", std::string(512, '\0')}}) {
    CAPTURE(property[0]);
    CHECK(refuses_with(&Send::properties, requester.address + properties_of(property),
                       Code::message_illegal, ""));
  }

  const std::int32_t opaque = start(good, as_reply);
  CHECK(requester.take_reply() == "good");
  CHECK(Receipt(reply_to(opaque)).queue_offset == 0);
}

TEST_CASE("without broker.store_replies, a reply is only handed over") {
  Pair pair(Settings{{"broker.store_replies", "false"}});
  const std::int32_t opaque = pair.start_reply("pong");
  CHECK(pair.requester.take_reply() == "pong");

  CHECK(Receipt(pair.replier.reply_to(opaque)).message_id == "0");
  CHECK(pair.replier.send(pair.replier.message("first")).queue_offset == 0);
  pair.node.stop();
}

TEST_CASE("a silent requester holds a bounded share, and delays no other, nor a stop") {
  Pair pair(Settings{{"broker.send_budget", "64KiB"}});
  Peer& replier = pair.replier;
  const std::string body(40_KiB, 'x');
  const std::int32_t first = pair.start_reply(body);
  pair.start_reply(body);
  const Reply first_push = pair.requester.next_request();
  pair.requester.next_request();
  CHECK(Peer::is_refusal(replier.reply_to(pair.start_reply(body)), Code::system_error,
                         "too many earlier replies"));

  // One on each core, so that one shares the silent requester's.
  for (unsigned core = 0; core < runtime_options().cores; ++core) {
    Requester other(pair.node.broker_port);
    const std::int32_t opaque = replier.start(replier.message(body, 0, other.address), as_reply);
    CHECK(other.take_reply() == body);
    Peer::require_success(replier.reply_to(opaque));
  }

  pair.requester.answer(first_push);
  Peer::require_success(replier.reply_to(first));
  const std::int32_t last = pair.start_reply("there is room again");
  CHECK(pair.requester.next_request().frame().body == "there is room again");
  pair.node.stop();
  CHECK(Peer::is_refusal(replier.reply_to(last), Code::system_error, "closed"));
}

TEST_CASE("while the disk hangs, replies past the budget get 14, and the others are stored later" *
          doctest::test_suite("heavy")) {
  Pair pair(Settings{{"broker.send_budget", "64KiB"}, {"store.segment_size", "1MiB"}});
  Peer& replier = pair.replier;
  Descriptor lease = pair.node.hang_next_segment();

  // Nobody waits for these, so one that is answered with 1 has been stored.
  constexpr int count = 40;
  const std::string body = noise(100_KiB);
  for (int i = 0; i < count; ++i) replier.start(replier.message(body), as_reply);
  std::map<Code, int> answers;
  for (int i = 0; i < count; ++i) {
    ++answers[replier.next_reply().value().code()];
    if (answers.contains(Code::service_not_available)) lease = {};
  }

  CHECK(answers[Code::service_not_available] > 0);
  CHECK(answers[Code::service_not_available] + answers[Code::system_error] == count);
  CHECK(replier.max_offset() == answers[Code::system_error]);
  pair.node.stop();
}

TEST_CASE_FIXTURE(Session,
                  "a requester that never answers is given up on" * doctest::test_suite("heavy")) {
  Requester requester;
  CHECK(is_refusal(exchange(message("late", 0, requester.address), as_reply), Code::system_error,
                   "did not answer within 10000 ms"));

  CHECK(requester.take_reply() == "late");
  const std::int32_t opaque = start(message("in time", 0, requester.address), as_reply);
  CHECK(requester.take_reply() == "in time");
  require_success(reply_to(opaque));
}

}  // namespace
}  // namespace ramjet::test
