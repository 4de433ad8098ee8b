#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>

#include "protocol/bodies/json_writer.h"
#include "protocol/messages/admin.h"
#include "tests/access/guarded.h"

namespace ramjet::test {
namespace {

using namespace protocol;
namespace fs = std::filesystem;

bool may_send(HeldPeer peer, const std::string& topic = "orders") {
  peer.topic = topic;
  return peer.exchange(peer.message("hello")).code() != Code::no_permission;
}

bool may_read(HeldPeer peer, const std::string& topic) {
  peer.topic = topic;
  return peer.exchange(peer.from(0)).code() != Code::no_permission;
}

UserChangeRequest setting(const std::string& user, const std::string& members) {
  return {.user = user, .body = "{" + members + "}"};
}

std::string said(const Finished& finished, int status = 0) {
  CHECK_MESSAGE(finished.status == status, finished.errors);
  return finished.output + finished.errors;
}

bool is_private(const std::string& path) {
  return fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write);
}

const std::string plain_acl = R"(globalWhiteRemoteAddresses:
- 10.1.2.*
accounts:
- accessKey: billing
  secretKey: 20240101
  whiteRemoteAddress:
  admin: false
  defaultTopicPerm: SUB   # all but those below
  defaultGroupPerm: SUB
  topicPerms:
  - orders=PUB
  - audit=DENY
  - news = PUB|SUB
- accessKey: operator
  secretKey: "hush-operator"
  whiteRemoteAddress: 192.168.1.*
  admin: true
)";

void check_plain_acl_is_in_effect(const GuardedNode& node) {
  const auto billing = [&] { return signed_in(node.broker_port, {"billing", "20240101"}); };
  CHECK((may_send(billing(), "orders") && !may_read(billing(), "orders")));
  CHECK((!may_send(billing(), "audit") && !may_read(billing(), "audit")));
  CHECK((may_send(billing(), "news") && may_read(billing(), "news")));
  CHECK((!may_send(billing(), "other") && may_read(billing(), "other")));
  CHECK(may_send(billing(), "RMQ_SYS_TRACE_TOPIC"));
  CHECK(may_send(node.as("operator"), "audit"));
}

TEST_CASE_FIXTURE(Guarded, "a change holds at once on open connections, and after kill -9") {
  std::vector<HeldPeer> on_each_core;
  for (unsigned core = 0; core < runtime_options().cores; ++core) on_each_core.push_back(as("ada"));
  const auto all_get = [&](Code code) {
    return std::ranges::all_of(on_each_core, [&](HeldPeer& ada) {
      return ada.exchange(ada.message("hi")).code() == code;
    });
  };
  CHECK(all_get(Code::no_permission));
  set_user(admin, "ada", {"Allow Pub Topic:orders"});
  CHECK(all_get(Code::success));
  admin.call(UpdateUserRequest{setting("ada", R"("userStatus":"DISABLE")")});
  CHECK(all_get(Code::no_permission));
  admin.call(UpdateUserRequest{setting("ada", R"("userStatus":"enable")")});
  CHECK(all_get(Code::success));
  admin.call(UpdateUserRequest{setting("ada", R"("password":"hush-new")")});
  CHECK(all_get(Code::no_permission));
  set_user(admin, "bob", {"Allow Pub *"});
  admin.call(DeleteUserRequest{{.user = "bob"}});
  const std::string log = process().errors();

  crash();
  start();
  CHECK(may_send(signed_in(broker_port, {"ada", "hush-new"})));
  CHECK((!may_send(as("ada")) && !may_send(as("bob"))));

  const std::string file = directory / "data/ramjet/users.json";
  CHECK(is_private(file));
  for (const auto& entry : fs::recursive_directory_iterator(directory / "data")) {
    if (!entry.is_regular_file() || entry.file_size() > 8_MiB) continue;
    const std::string bytes = contents_of(entry.path());
    CHECK_MESSAGE(contains(bytes, "hush-") == (entry.path() == file), entry.path());
    CHECK(!contains(bytes, admin_login.secret));
  }
  const std::string shown = log + process().output() + as_admin().call(GetConfigRequest{}).body +
                            said(command({"user", "list", "--json"})) +
                            said(command({"user", "show", "ada"}));
  CHECK((!contains(shown, "hush-") && !contains(shown, admin_login.secret)));
}

TEST_CASE_FIXTURE(Guarded, "only a super user sees secrets, or makes or touches a super user") {
  HeldPeer clerk = with_rights("clerk", {"Allow All Cluster:*"});
  admin.call(CreateUserRequest{setting("root", R"("password":"hush-root","userType":"Super")")});
  clerk.call(CreateUserRequest{setting("ada", R"("password":"hush-ada")")});

  const auto is_refused = [&](const auto& request) {
    return clerk.refuses(request, Code::no_permission, "super user");
  };
  CHECK(is_refused(CreateUserRequest{setting("eve", R"("password":"x","userType":"super")")}));
  CHECK(is_refused(UpdateUserRequest{setting("clerk", R"("userType":"Super")")}));
  CHECK(is_refused(UpdateUserRequest{setting("root", R"("password":"mine")")}));
  CHECK(is_refused(DeleteUserRequest{{.user = "root"}}));
  CHECK(is_refused(DeleteUserRequest{{.on_behalf_of = "admin", .user = "root"}}));
  CHECK(admin.refuses(DeleteUserRequest{{.user = "admin"}}, Code::no_permission, "access.user"));

  CHECK(admin.call(GetUserRequest{{.user = "ada"}}).body ==
        R"({"username":"ada","password":"hush-ada","userType":"Normal","userStatus":"enable"})");
  CHECK(!contains(clerk.call(GetUserRequest{{.user = "ada"}}).body, "password"));
  CHECK(clerk.call(ListUsersRequest{{.user_filter = "oo"}}).body ==
        R"([{"username":"root","userType":"Super","userStatus":"enable"}])");
  CHECK(admin.call(GetUserRequest{{.user = "nobody"}}).body.empty());
}

TEST_CASE_FIXTURE(Guarded,
                  "an ACL is merged by policy and resource, and bad input changes nothing") {
  set_user(admin, "ada", {"Allow Pub Topic:a", "Allow Sub Topic:a Default", "Allow Sub Group:g"});
  admin.call(
      UpdateAclRequest{{.body = write_json(Acl{"ada", {acl_entry("Deny All Topic:a ::1")}})}});
  admin.call(DeleteAclRequest{{.subject = "User:ada", .resource = "group:g"}});
  const auto entries = [&] {
    return parse_acl(admin.call(GetAclRequest{{.subject = "User:ada"}}).body).value().entries;
  };
  const std::vector expected{acl_entry("Deny All Topic:a ::1"),
                             acl_entry("Allow Sub Topic:a Default")};
  CHECK(entries() == expected);

  const auto is_bad = [&](std::string_view members, std::string_view cause) {
    const std::string body = fmt::format(
        R"({{"policies":[{{"entries":[{{"resource":"*","actions":["All"],"decision":"Allow",{}}}]}}]}})",
        members);
    return admin.refuses(CreateAclRequest{{.subject = "User:ada", .body = body}},
                         Code::invalid_parameter, cause);
  };
  CHECK(is_bad(R"("resource":"orders")", "is not a resource"));
  CHECK(is_bad(R"("resource":"Topic:a*b")", "is not a resource"));
  CHECK(is_bad(R"("actions":["Publish"])", "Publish"));
  CHECK(is_bad(R"("resource":"Topic:a,Topic:b")", "is not a resource"));
  CHECK(is_bad(R"("actions":[])", "no action"));
  CHECK(is_bad(R"("decision":"Maybe")", "Maybe"));
  CHECK(is_bad(R"("sourceIps":["10.0.0.*"])", "10.0.0.*"));
  const Acl huge{"ada", std::vector(1001, acl_entry("Allow Pub *"))};
  CHECK(admin.refuses(CreateAclRequest{{.body = write_json(huge)}}, Code::invalid_parameter,
                      "1000 entries"));
  CHECK(admin.refuses(CreateUserRequest{setting("ada", R"("password":"other")")},
                      Code::no_permission, "exists"));
  CHECK(admin.refuses(CreateUserRequest{setting("bob", "")}, Code::invalid_parameter,
                      "needs a secret"));
  CHECK(admin.refuses(CreateUserRequest{setting("a\nb", R"("password":"x")")},
                      Code::invalid_parameter, "name"));
  CHECK(entries() == expected);
}

TEST_CASE("with access control off, nobody can plant a user") {
  Node node;
  CHECK(Peer(node.start())
            .refuses(CreateUserRequest{setting("eve", R"("password":"x","userType":"Super")")},
                     Code::request_code_not_supported, "access.enabled"));
  CHECK(!fs::exists(node.directory / "data/ramjet/users.json"));
}

TEST_CASE_FIXTURE(Guarded, "ramjet user takes a user through its life") {
  const Strings secret{"RAMJET_NEW_SECRET=hush-ada"};
  CHECK(contains(said(command({"user", "create", "ada"}), 2), "needs a secret"));
  CHECK(contains(said(command({"user", "create", "ada"}, {"RAMJET_NEW_SECRET=\xff\xfe"}), 1),
                 "UTF-8"));
  said(command({"user", "allow", "ada", "Pub", "*", "--from", ""}), 2);
  said(command({"user", "deny", "ada", "All", "Topic:%RETRY%billing"}), 2);
  CHECK(said(command({"user", "create", "ada"}, secret)) == "User ada created on broker-a\n");
  CHECK(!may_send(as("ada")));
  said(
      command({"user", "allow", "ada", "pub,sub", "Topic:*", "Group:b*", "--from", "127.0.0.0/8"}));
  said(command({"user", "deny", "ada", "All", "Topic:payroll"}));
  CHECK((may_send(as("ada")) && !may_send(as("ada"), "payroll")));
  CHECK(contains(
      said(command({"user", "show", "ada", "--json"})),
      R"({"resource":"Topic:*","actions":["Pub","Sub"],"allows":true,"from":["127.0.0.0/8"],"default":false})"));
  CHECK(
      contains(said(command({"user", "revoke", "ada", "Topic:orders"}), 4), "has no Custom entry"));
  CHECK(contains(said(command({"user", "allow", "bob", "Pub", "*"}), 4), "no user bob"));

  const std::string file = directory / "users.json";
  said(command({"user", "export", file}));
  CHECK(is_private(file));
  said(command({"user", "revoke", "ada", "Topic:*"}));
  CHECK(!may_send(as("ada")));
  said(command({"user", "delete", "ada"}), 7);
  said(command({"user", "delete", "ada", "--yes"}));
  CHECK(said(command({"user", "import", file})) ==
        "User ada imported on broker-a\nUser admin kept on broker-a\n");
  CHECK((may_send(as("ada")) && !may_send(as("ada"), "payroll")));
  said(command({"user", "update", "ada", "--status", "disabled"}));
  CHECK(!may_send(as("ada")));
}

TEST_CASE_FIXTURE(Guarded, "a plain_acl.yml is imported with no right that it did not give") {
  const std::string file = directory / "plain_acl.yml";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"accounts:\n- accessKey: a\n  secretKey: \"hush-\\q", "line 3 is not valid YAML"},
           {"accounts:\n- accessKey: a\n  secretKey: hush-a\n  topicPerms: [t=ALL]", "line 4"},
           {"accounts:\n- accessKey: a", "needs a secret"},
           {R"({"format":1,"users":[{"password":"hush-)", "not a JSON object"},
           {"", "no accounts"}}) {
    write_text(file, text);
    const std::string complaint = said(command({"user", "import", file}), 2);
    CHECK_MESSAGE((contains(complaint, cause) && !contains(complaint, "hush-")), complaint);
  }

  std::string as_windows_saves = "\xEF\xBB\xBF";
  for (const char c : plain_acl)
    as_windows_saves += c == '\n' ? std::string("\r\n") : std::string(1, c);
  write_text(file, as_windows_saves);
  const std::string report = said(command({"user", "import", file}));
  CHECK(contains(report, "globalWhiteRemoteAddresses is left behind"));
  CHECK(contains(report, "whiteRemoteAddress of operator is left behind"));
  check_plain_acl_is_in_effect(*this);
}

TEST_CASE("aclEnable is enforced with the users of access.import, and stops start-up without any") {
  GuardedNode node({}, "broker");
  write_text(node.directory / "broker.conf", "aclEnable=true\n");
  write_text(node.directory / "plain_acl.yml", plain_acl);
  node.how.arguments.insert(node.how.arguments.end(), {"--config", "broker.conf"});
  std::erase_if(node.settings, [](const auto& one) { return one.first.starts_with("access."); });
  const auto stops_with = [&](std::string_view cause) {
    node.launch();
    return node.process().wait_for_exit() != 0 && contains(node.process().errors(), cause);
  };
  CHECK(stops_with("there is no super user"));
  CHECK(!fs::exists(node.directory / "data"));
  // A start with nobody to remember does not use up the import.
  node.how.environment = {"RAMJET_SECRET=hush"};
  node.start();
  node.stop();
  node.how.environment = {};

  node.settings["access.import"] = "plain_acl.yml";
  node.start();
  check_plain_acl_is_in_effect(node);
  node.as("operator").call(DeleteUserRequest{{.user = "billing"}});
  node.stop();
  node.start();
  CHECK(node.as("operator").call(GetUserRequest{{.user = "billing"}}).body.empty());
  node.stop();

  const std::string file = node.directory / "data/ramjet/users.json";
  fs::resize_file(file, contents_of(file).find("-operator"));
  CHECK(stops_with("users.json is damaged"));
  CHECK(!contains(node.process().errors(), "hush"));
}

}  // namespace
}  // namespace ramjet::test
