#include <absl/strings/escaping.h>
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>

#include "protocol/bodies/json_writer.h"
#include "protocol/messages/admin.h"
#include "protocol/messages/query.h"
#include "tests/access/guarded.h"
#include "tests/broker/popping.h"
#include "tests/support/frames.h"
#include "tests/support/http_client.h"

namespace ramjet::test {
namespace {

using namespace protocol;

TEST_CASE("a signature covers the values in the order of their keys, and the body") {
  Guarded node;
  // printf 'admin0orders' | openssl dgst -sha1 -hmac "the admin's secret" -binary | base64
  const std::string signature = "me0HKjHN7HMK+ZKFZKYtchJGeLw=";
  const auto code_for = [&](std::string_view start, std::string_view more,
                            std::string_view body = "") {
    BlockingClient client(node.broker_port);
    client.send_bytes(test::frame_of(
        fmt::format(R"({{"code":30,"opaque":1,{}"extFields":{{"topic":"orders","Signature":"{}",)"
                    R"("queueId":0,"AccessKey":"admin"{}}}}})",
                    start, signature, more),
        body));
    return client.reply_to(1).code();
  };
  CHECK(code_for("", "") == Code::success);
  CHECK(code_for("", "", "body") == Code::no_permission);
  CHECK(code_for("", R"(,"topic":"orders")") == Code::success);
  CHECK(code_for("", R"(,"topic":"payroll")") == Code::no_permission);

  const std::string_view token = R"(,"SecurityToken":"t")";
  CHECK(code_for(R"("language":"GO",)", token) == Code::success);
  CHECK(code_for(R"("language":"JAVA",)", token) == Code::no_permission);
  const std::string_view flag = R"(,"_UNIQUE_KEY_QUERY":"true")";
  CHECK(code_for(R"("version":399,)", flag) == Code::success);
  CHECK(code_for(R"("version":401,)", flag) == Code::no_permission);
}

TEST_CASE_FIXTURE(Guarded, "custom entries go first, then the most specific, then a denial") {
  const std::vector<std::pair<Strings, bool>> verdicts{
      {{}, false},
      {{"Allow Pub Topic:orders"}, true},
      {{"Allow Pub Topic:order", "Allow Pub Topic:orders2", "Allow Pub Group:orders"}, false},
      {{"Allow Pub Topic:Orders"}, false},
      {{"Allow Pub Topic:orders*"}, true},
      {{"Allow Pub Topic:orders*", "Deny Pub Topic:orders"}, false},
      {{"Allow Pub Topic:ord*", "Deny Pub Topic:o*"}, true},
      {{"Allow Pub Topic:*", "Deny Pub Topic:o*"}, false},
      {{"Allow Pub Topic:*", "Deny Pub *"}, true},
      {{"Allow Pub *", "Deny Sub Topic:orders"}, true},
      {{"Allow Pub Topic:orders", "Deny All Topic:orders"}, false},
      {{"Allow Pub *", "Deny Pub Topic:orders Default"}, true},
      {{"Deny Sub *", "Allow Pub Topic:* Default"}, true},
      {{"Allow Pub Topic:orders 10.0.0.0/8 ::1"}, false},
      {{"Allow Pub Topic:orders 10.0.0.1 127.0.0.0/8"}, true},
      {{"Allow Pub *", "Deny Pub Topic:orders 10.0.0.0/8"}, true},
  };
  HeldPeer ada = as("ada");
  for (const auto& [entries, is_allowed] : verdicts) {
    set_user(admin, "ada", entries);
    CHECK_MESSAGE(ada.exchange(ada.message("hello")).code() ==
                      (is_allowed ? Code::success : Code::no_permission),
                  fmt::to_string(fmt::join(entries, "; ")));
  }
  CHECK(admin.max_offset() ==
        std::ranges::count(verdicts, true, &std::pair<Strings, bool>::second));
}

TEST_CASE_FIXTURE(Guarded,
                  "a record that is named by its offset is checked against its own topic") {
  HeldPeer ada = with_rights("ada", {"Allow All Topic:orders", "Allow Sub Group:billing"});
  const Receipt own = admin.send(admin.message("hers"));
  const Receipt own_timer = admin.send_with("hers", {"TIMER_DELAY_SEC", "3600"});
  const Receipt own_half = admin.send_half("hers");
  admin.topic = "payroll";
  admin.create_topic();
  const Receipt foreign = admin.send(admin.message("not hers"));
  const Receipt foreign_timer = admin.send_with("not hers", {"TIMER_DELAY_SEC", "3600"});
  const Receipt foreign_half = admin.send_half("not hers");

  for (const Receipt& message : {own, own_timer, own_half}) {
    const Reply viewed = ada.exchange(ViewMessageRequest{message.log_offset});
    CHECK(records_in(viewed).at(0).body == "hers");
  }
  const auto is_refused = [&](const auto& request) {
    return ada.refuses(request, Code::no_permission, "Topic:payroll");
  };
  for (const Receipt& message : {foreign, foreign_timer, foreign_half}) {
    CHECK(is_refused(ViewMessageRequest{message.log_offset}));
  }
  CHECK(is_refused(SendBackRequest{.log_offset = foreign.log_offset, .group = "billing"}));
  CHECK(is_refused(ConsumeDirectlyRequest{
      .group = "billing", .client_id = "c", .message_id = foreign.message_id}));
  CHECK(is_refused(ResumeHalfRequest{foreign_half.message_id}));
  CHECK(is_refused(HeldPeer::ending(foreign_half, Answer::rollback)));

  ada.call(SendBackRequest{.log_offset = own.log_offset, .group = "billing"});
  CHECK(ada.end(own_half, Answer::commit) == Code::success);
  CHECK(admin.end(foreign_half, Answer::commit) == Code::success);
  CHECK(admin.await(1).bodies() == Strings{"not hers"});
}

TEST_CASE("a half goes for its check only to a producer that may send to its topic") {
  Guarded node({{"broker.transaction_timeout", "1ms"},
                {"broker.transaction_check_interval", "5ms"},
                {"broker.transaction_check_limit", "1000000"}});
  HeldPeer owner = node.with_rights("shop", {"Allow Pub Topic:orders"});
  HeldPeer outsider = node.with_rights("eve", {"Allow Pub Topic:other"});
  const Receipt half = owner.send_half("private");
  const Strings groups{HeldPeer::ending(half, Answer::commit).producer_group};
  outsider.call(HeartbeatRequest{to_json(Heartbeat{"eve", groups, {}})});
  owner.call(HeartbeatRequest{to_json(Heartbeat{"shop", groups, {}})});

  for (int check = 0; check < 4; ++check)
    CHECK(contains(owner.next_request().frame().body, "private"));
  outsider.call(HeartbeatRequest{to_json(Heartbeat{"eve", groups, {}})});
  CHECK(outsider.requests_held() == 0);
}

TEST_CASE_FIXTURE(Guarded, "the right to consume covers POP's retries, and no other group's") {
  HeldPeer ada = with_rights("ada", {"Allow Sub Topic:orders", "Allow Sub Group:billing"});
  admin.send(admin.message("again"));
  CHECK(pop(ada, popping(ada, 1)).size() == 1);
  const Popped again = await_pop(ada, popping(ada)).at(0);
  CHECK(again.attempts_before == 1);
  ada.call(again.ack);

  // Neither by another group's name, nor by making a group of the retry topic's.
  HeldPeer cousin = with_rights("cousin", {"Allow Sub Group:billing*", "Allow Sub Topic:news"});
  cousin.group = "billing2";
  cousin.topic = "%RETRY%billing_orders";
  CHECK(cousin.refuses(cousin.from(0), Code::no_permission, "Topic:orders"));
  cousin.group = "billing_orders";
  cousin.topic = "news";
  CHECK(cousin.refuses(cousin.from(0), Code::no_permission, "Topic:orders"));

  admin.group = "billing_orders";
  admin.create_group();
  CHECK(ada.refuses(popping(ada), Code::no_permission, "Group:billing_orders"));
  ada.topic = "%RETRY%billing_orders";
  CHECK(ada.refuses(ada.from(0), Code::no_permission, "Group:billing_orders"));

  HeldPeer eve = with_rights("eve", {"Allow Sub Group:billing_x"});
  eve.topic = "%RETRY%billing_x";
  const std::string properties = properties_of({"ORIGIN_GROUP", "billing"});
  CHECK(eve.refuses(eve.message("a dead letter", 0, properties), Code::no_permission,
                    "Group:billing"));
}

TEST_CASE_FIXTURE(Guarded, "no pattern opens the topics that hold other topics' messages") {
  HeldPeer ada = with_rights("ada", {"Allow All *", "Allow Sub Topic:" + discarded_half_topic});
  for (const std::string& topic :
       Strings{"SCHEDULE_TOPIC_XXXX", "rmq_sys_wheel_timer", half_topic}) {
    ada.topic = topic;
    CHECK(ada.refuses(ada.from(0), Code::no_permission, "by name"));
    CHECK(ada.refuses(QueryMessageRequest{.topic = topic, .key = "k"}, Code::no_permission,
                      "by name"));
  }
  ada.topic = discarded_half_topic;
  CHECK(ada.exchange(ada.from(0)).code() != Code::no_permission);
  CHECK(
      ada.refuses(HeartbeatRequest{std::string(1_MiB + 1, ' ')}, Code::invalid_parameter, "1 MiB"));
}

TEST_CASE("without ACLs a user may do all but what is for super users") {
  Guarded node(Settings{{"access.acls", "false"}});
  HeldPeer ada = node.with_rights("ada", {});
  CHECK(contains(
      ada.exchange(ViewMessageRequest{ada.send(ada.message("hello")).log_offset}).frame().body,
      "hello"));
  CHECK(ada.refuses(CopyUsersRequest{}, Code::no_permission, "for super users"));
  CHECK(Peer(node.broker_port).refuses(ada.message("hello"), Code::no_permission));
}

TEST_CASE("a PROXY header names the client, if it comes from a listed address") {
  using namespace std::string_literals;
  Guarded node(Settings{{"access.trusted_proxies", "127.0.0.1"}});
  set_user(node.admin, "ada", {"Allow Pub Topic:orders 192.0.2.0/24 2001:db8::/32"});
  const std::string v2 = "\r\n\r\n\0\r\nQUIT\n"s;
  const std::vector<std::pair<std::string, Code>> headers{
      {"", Code::no_permission},
      {"PROXY TCP4 192.0.2.7 10.0.0.1 4000 10911\r\n", Code::success},
      {"PROXY TCP4 198.51.100.7 10.0.0.1 4000 10911\r\n", Code::no_permission},
      {"PROXY TCP6 2001:db8::7 ::1 4000 10911\r\n", Code::success},
      {"PROXY UNKNOWN\r\n", Code::no_permission},
      {v2 + "\x21\x11\0\x10\xc0\0\x02\x07\x0a\0\0\x01\x0f\xa0\x2a\x9f\x04\0\x01x"s, Code::success},
      {v2 + "\x20\0\0\0"s, Code::no_permission}};
  for (const auto& [header, code] : headers) {
    CAPTURE(header);
    HeldPeer whole = node.as("ada");
    whole.send_bytes(header + std::string(whole.frame_of(whole.message("hello")).view()));
    CHECK(whole.reply_to(whole.last_opaque()).code() == code);
    HeldPeer in_pieces = node.as("ada");
    for (const char& byte : header) in_pieces.send_bytes({&byte, 1});
    CHECK(in_pieces.exchange(in_pieces.message("hello")).code() == code);
  }

  const auto closes_on = [](std::uint16_t port, const std::string& header) {
    HeldPeer peer = signed_in(port, admin_login);
    peer.send_bytes(header);
    peer.start(peer.message("hello"));
    return !peer.next_reply().has_value();
  };
  CHECK(closes_on(node.broker_port, "PROXY TCP4 192.0.2.7\r\n"));
  CHECK(closes_on(node.broker_port, v2 + "\x21\x11\xff\xff"));
  Guarded wary(Settings{{"access.trusted_proxies", "10.0.0.0/8"}});
  CHECK(closes_on(wary.broker_port, headers[1].first));
  CHECK(closes_on(wary.name_server_port, headers[1].first));
  wary.process().wait_for_errors("not in access.trusted_proxies");
}

TEST_CASE_FIXTURE(Guarded, "refusals are logged with user and address, and cannot flood the log") {
  HeldPeer ada = with_rights("ada", {});
  constexpr int refusals = 2000;
  for (int i = 0; i < refusals; ++i) ada.start(ada.message("hello"));
  CHECK(ada.reply_to(ada.last_opaque()).code() == Code::no_permission);
  process().wait_for_errors(R"(refused send_message_v2 to user "ada" at 127.0.0.1:)");
  CHECK(contains(process().errors(), R"(it needs Pub on "Topic:orders")"));
  CHECK(std::ranges::count(process().errors(), '\n') < refusals / 10);
}

TEST_CASE("the console needs a login, and shows messages only to super users") {
  const std::uint16_t port = free_port();
  Guarded node(Settings{{"http.listen", loopback(port)}});
  set_user(node.admin, "ada", {"Allow Get Cluster:*"});
  set_user(node.admin, "bob", {"Allow All Topic:*"});
  const auto visit = [port](const Credentials& login, std::string_view path) {
    return http_exchange(
               port,
               fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic {}\r\n\r\n",
                           path, absl::Base64Escape(login.user + ":" + login.secret)))
        .status;
  };
  const std::string message =
      "/api/messages?topic=orders&id=" + node.admin.send(node.admin.message("hi")).message_id;
  for (const std::string& path : Strings{"/", "/api/overview", "/api/topics", message}) {
    CAPTURE(path);
    const Page challenge = http_get(port, path);
    CHECK((challenge.status == 401 && contains(challenge.head, "WWW-Authenticate: Basic")));
    CHECK(visit({"admin", "wrong"}, path) == 401);
    CHECK(visit({"nobody", ""}, path) == 401);
    CHECK(visit(login_of("bob"), path) == 401);
    CHECK(visit(login_of("ada"), path) == (path == message ? 403 : 200));
    CHECK(visit(admin_login, path) == 200);
  }
  CHECK(http_get(port, "/readyz").status == 200);
  const Page metrics = http_get(port, "/metrics");
  CHECK((metrics.status == 200 && !contains(metrics.body, "secret")));
}

}  // namespace
}  // namespace ramjet::test
