// Every request code, against each kind of caller.

#include <absl/strings/str_split.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "protocol/bodies/pop.h"
#include "protocol/code_names.h"
#include "protocol/frame_writer.h"
#include "tests/access/guarded.h"

namespace ramjet::test {
namespace {

using namespace protocol;

struct Case {
  std::vector<int> codes;
  /// Such as "Pub Topic:orders". Each is needed, and together they are enough.
  Strings rights;
  /// "key=value key=value"
  std::string fields{};
  std::string body{};
};

const std::string group_and_topic = "consumerGroup=billing topic=orders";
const Strings to_consume{"Sub Group:billing", "Sub Topic:orders"};
const Strings to_get_both{"Get Group:billing", "Get Topic:orders"};
const Strings to_update_both{"Update Group:billing", "Update Topic:orders"};
const std::string group_and_topic_body =
    R"({"consumerGroup":"billing","topic":"orders","mode":"POP"})";

// Records that are named by offset have tests of their own.
const std::vector<Case> broker_cases{
    {{10, 324, 370}, {"Pub Topic:orders"}, "topic=orders"},
    {{310, 320, 325}, {"Pub Topic:orders"}, "b=orders topic=decoy"},
    {{10}, {"Sub Group:billing"}, "topic=%RETRY%billing"},
    {{11, 14, 15, 361, 200050, 200051, 200052, 200053, 200054}, to_consume, group_and_topic},
    {{11}, {"Sub Group:billing", "Sub Group:audit"}, "consumerGroup=billing topic=%RETRY%audit"},
    {{200051}, to_consume, "consumerGroup=billing topic=%RETRY%billing_orders"},
    {{12, 29, 30, 31, 32}, {"Sub Topic:orders"}, "topic=orders"},
    {{12, 29, 30, 31, 32, 202, 300, 351}, {"Get Topic:orders"}, "topic=orders"},
    {{35, 38, 309}, {"Sub Group:billing"}, "consumerGroup=billing"},
    {{36}, {"Sub Group:billing"}, "group=billing"},
    {{33, 37, 323}, {}},
    {{34}, to_consume, "", R"({"clientID":"c","consumerDataSet":[{"groupName":"billing",
      "subscriptionDataSet":[{"topic":"orders"},{"topic":"%RETRY%billing"}]}]})"},
    {{41, 42}, to_consume, "", R"({"consumerGroup":"billing","clientId":"c",
      "mqSet":[{"topic":"orders"}]})"},
    {{46}, to_consume, "", R"({"group":"billing","subscriptionData":{"topic":"orders"}})"},
    {{200151},
     to_consume,
     "",
     to_json(BatchAck{.parts = {{"billing", "orders", 0, 0, 0, 1, 1, 0, {0}}}})},
    {{400}, to_consume, "", group_and_topic_body},
    {{401}, to_update_both, "", group_and_topic_body},
    {{38, 203, 208, 307}, {"Get Group:billing"}, "consumerGroup=billing"},
    {{343, 352, 27004}, {"Get Group:billing"}, "group=billing"},
    {{14, 208, 321, 200055}, to_get_both, group_and_topic},
    {{208},
     {"Get Group:billing", "Get Topic:a", "Get Topic:b"},
     "consumerGroup=billing topicList=a;b"},
    {{223, 303, 345}, to_get_both, "group=billing topic=orders"},
    {{308}, to_get_both, "compareGroup=billing topic=orders"},
    {{15}, to_update_both, group_and_topic},
    {{222, 353}, to_update_both, "group=billing topic=orders"},
    {{314}, {"Get Group:a", "Update Group:b", "Update Topic:c"}, "srcGroup=a destGroup=b topic=c"},
    {{17}, {"Create Topic:new"}, "topic=new"},
    {{18},
     {"Create Topic:a", "Create Topic:b"},
     "",
     R"({"topicConfigList":[{"topicName":"a"},{"topicName":"b"}]})"},
    {{200}, {"Create Group:new"}, "", R"({"groupName":"new"})"},
    {{225},
     {"Create Group:a", "Create Group:b"},
     "",
     R"({"groupConfigList":[{"groupName":"a"},{"groupName":"b"}]})"},
    {{215}, {"Delete Topic:new"}, "topic=new"},
    {{207}, {"Delete Group:new"}, "groupName=new"},
    {{21,  26,  28,  43,  45,   60,   61,   201,  204,   305,   315,
      317, 328, 402, 907, 3004, 3005, 3009, 3010, 27001, 27003, 27004},
     {"Get Cluster:DefaultCluster"}},
    {{25, 306, 316, 329, 3001, 3002, 3003, 3006, 3007, 3008, 27002},
     {"Update Cluster:DefaultCluster"}},
};

/// All that Ramjet has a name for, and some that it has not.
std::vector<int> every_code() {
  std::vector<int> codes{-1, 50, 905, 200070};
  for (int code = 0; code < 200'200; ++code) {
    if (name_of(RequestCode{code}) != std::to_string(code)) codes.push_back(code);
  }
  return codes;
}

/// Whether access control turned it away, rather than its handler.
bool is_barred(BlockingClient& client, int code, const Case& request = {}) {
  Buffer frame;
  FrameWriter writer(frame, {.code = code, .opaque = 7});
  for (const std::string& field : Strings(absl::StrSplit(request.fields, ' ', absl::SkipEmpty()))) {
    writer.add_text(field.substr(0, field.find('=')), field.substr(field.find('=') + 1));
  }
  writer.finish(request.body.size());
  frame.append(request.body);
  if (!client.credentials.secret.empty()) sign_request(frame, 0, client.credentials);
  client.send_bytes(frame.view());

  const Reply reply = client.reply_to(7);
  const std::string_view remark = reply.frame().header.remark;
  return reply.code() == Code::no_permission &&
         (contains(remark, "is refused") || contains(remark, "is not signed") ||
          contains(remark, "has another secret"));
}

Strings allowing(Strings rights) {
  for (std::string& right : rights) right.insert(0, "Allow ");
  return rights;
}

TEST_CASE_FIXTURE(Guarded, "no request is served without the right secret, on either client port") {
  set_user(admin, "ada", {"Allow All *"});
  for (const int port : {broker_port + 0, broker_port - 2}) {
    for (const Credentials& login :
         {Credentials{}, Credentials{"admin", "wrong"}, Credentials{"ada", admin_login.secret},
          Credentials{"nobody", "-"}, Credentials{"", "-"}}) {
      HeldPeer stranger = signed_in(port, login);
      for (const int code : every_code()) CHECK_MESSAGE(is_barred(stranger, code), code);
    }
  }
  for (const int code : every_code()) CHECK_MESSAGE(!is_barred(admin, code), code);
}

TEST_CASE_FIXTURE(Guarded, "each request needs just the rights that are declared for it") {
  admin.topic = "%RETRY%billing_orders";
  admin.create_topic();
  HeldPeer ada = as("ada");
  for (const Case& request : broker_cases) {
    set_user(admin, "ada", allowing(request.rights));
    for (const int code : request.codes) CHECK_MESSAGE(!is_barred(ada, code, request), code);

    for (const std::string& right : request.rights) {
      CAPTURE(right);
      const std::string resource = right.substr(right.find(' ') + 1);
      set_user(admin, "ada", {"Allow All *", "Deny All " + resource});
      for (const int code : request.codes) CHECK_MESSAGE(is_barred(ada, code, request), code);

      Strings wrong_action = allowing(request.rights);
      std::ranges::replace(wrong_action, "Allow " + right, "Allow List " + resource);
      set_user(admin, "ada", wrong_action);
      for (const int code : request.codes) CHECK_MESSAGE(is_barred(ada, code, request), code);
    }
  }
}

TEST_CASE_FIXTURE(Guarded, "a request that declares nothing is for super users") {
  std::set<int> declared;
  for (const Case& request : broker_cases)
    declared.insert(request.codes.begin(), request.codes.end());
  HeldPeer ada = with_rights("ada", {"Allow All *"});
  for (const int code : every_code()) {
    CHECK_MESSAGE(is_barred(ada, code) == !declared.contains(code), code);
  }
}

TEST_CASE_FIXTURE(Guarded,
                  "a name server leaves look-ups open, and takes all else from its own user") {
  const std::set look_ups{101, 105, 106, 206, 219, 224, 304, 311, 312, 313, 901};
  set_user(admin, "ada", {"Allow All *"});
  for (const Credentials& login : {Credentials{}, Credentials{"admin", "wrong"}, login_of("ada"),
                                   Credentials{"ada", admin_login.secret}}) {
    HeldPeer stranger = signed_in(name_server_port, login);
    for (const int code : every_code()) {
      CHECK_MESSAGE(is_barred(stranger, code) == !look_ups.contains(code), code);
    }
  }
  HeldPeer own = signed_in(name_server_port, admin_login);
  for (const int code : every_code()) CHECK_MESSAGE(!is_barred(own, code), code);
  CHECK(route_of(*this, "orders").brokers.size() == 1);
}

}  // namespace
}  // namespace ramjet::test
