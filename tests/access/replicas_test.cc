#include <doctest/doctest.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>
#include <optional>

#include "protocol/bodies/replication.h"
#include "protocol/messages/replication.h"
#include "tests/access/certificates.h"
#include "tests/access/guarded.h"
#include "tests/replication/etcd_server.h"
#include "tests/replication/status.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;

ReplicationStatus standing_of(const Node& node) { return status_if_open(node, admin_login); }

bool knows(const GuardedNode& node, const std::string& user) {
  return node.as(user).exchange(GetMaxOffsetRequest{"orders"}).code() == Code::success;
}

/// Asks as RocketMQ's slave does.
bool gives_its_log_away(const Node& master) {
  BlockingClient slave(master.broker_port + 1);
  slave.send_bytes(std::string(8, '\0'));
  char byte = 0;
  return recv(slave.descriptor(), &byte, 1, 0) == 1;
}

struct GuardedPair {
  GuardedPair() {
    slave.settings.insert({{"broker.id", "1"},
                           {"replication.role", "slave"},
                           {"broker.nameservers", loopback(master.name_server_port)}});
  }

  GuardedNode master;
  GuardedNode slave{{}, "broker"};
};

TEST_CASE_FIXTURE(GuardedPair,
                  "a slave has a change before it is answered, and passes its own on") {
  master.start();
  HeldPeer admin = master.as_admin();
  set_user(admin, "early", {"Allow Sub *"});
  slave.start();
  REQUIRE(eventually([&] { return knows(slave, "early"); }));

  set_user(admin, "ada", {"Allow Sub *", "Allow All Cluster:*"});
  CHECK(knows(slave, "ada"));
  slave.as("ada").call(DeleteUserRequest{{.user = "early"}});
  CHECK((!knows(master, "early") && !knows(slave, "early")));
  CHECK(
      slave.as("ada").refuses(UpdateUserRequest{{.user = "ada", .body = R"({"userType":"Super"})"}},
                              Code::no_permission, "only a super user"));
  master.stop();
  slave.crash();
  slave.start();
  CHECK(knows(slave, "ada"));
  CHECK(slave.as_admin().refuses(DeleteUserRequest{{.user = "ada"}}, Code::service_not_available,
                                 "ask its master"));
  slave.stop();
}

TEST_CASE_FIXTURE(GuardedPair, "the replication port is for those that prove the secret") {
  master.start();
  master.as_admin().create_topic();
  CHECK(!gives_its_log_away(master));
  master.process().wait_for_errors("it does not prove the secret");

  BlockingClient guesser(master.broker_port + 1);
  guesser.send_bytes("\x81RAMJET\x01" + noise(96) + std::string(8, '\0'));
  std::string answer(100, '\0');
  CHECK(recv(guesser.descriptor(), answer.data(), answer.size(), MSG_WAITALL) <= 32);
  master.stop();

  master.settings.insert(
      {{"replication.rocketmq_peers", "true"}, {"replication.allow", "127.0.0.1"}});
  master.start();
  CHECK(gives_its_log_away(master));
  master.stop();
}

TEST_CASE_FIXTURE(GuardedPair, "a slave follows no master that cannot prove the secret") {
  master.settings.erase("access.enabled");
  write_text(master.directory / "secret", "another");
  master.start();
  slave.start();
  slave.process().wait_for_errors("has not proved that it has this broker's secret");
  master.process().wait_for_errors("it has another secret");

  master.stop();
  write_text(master.directory / "secret", admin_login.secret + "\r\n");
  master.start();
  CHECK(eventually([&] { return standing_of(slave).is_healthy; }));
  slave.stop();
  master.stop();
}

TEST_CASE_FIXTURE(GuardedPair,
                  "a master that has lost its users does not take the slave's with it") {
  HeldPeer admin = signed_in(master.start(), admin_login);
  set_user(admin, "ada", {"Allow Sub *"});
  slave.start();
  REQUIRE(eventually([&] { return knows(slave, "ada"); }));
  master.stop();
  std::filesystem::remove(master.directory / "data/ramjet/users.json");
  master.settings["replication.role"] = "sync_master";
  master.start();
  // This changes nothing, and succeeds once the slave has asked for a copy.
  REQUIRE(eventually([&] {
    return master.as_admin().exchange(DeleteUserRequest{{.user = "bob"}}).code() == Code::success;
  }));
  CHECK(knows(slave, "ada"));
  slave.stop();
  master.stop();
}

TEST_CASE_FIXTURE(GuardedPair, "a sync master and its slave replicate with only TLS open") {
  Authority authority;
  master.settings.merge(authority.enforcing());
  master.settings["replication.role"] = "sync_master";
  slave.settings.merge(authority.enforcing());
  master.start();
  CHECK(!gives_its_log_away(master));
  const Strings environment{"RAMJET_TLS_AUTHORITY=" + authority.file, "RAMJET_NEW_SECRET=hush-ada"};
  const auto succeeds = [&](Strings arguments) {
    return master.command(std::move(arguments), environment).status == 0;
  };
  CHECK(
      contains(master.command({"user", "create", "ada"}, environment).errors, "too few replicas"));

  slave.start();
  CHECK(eventually([&] { return succeeds({"user", "create", "ada"}); }));
  CHECK(contains(contents_of(slave.directory / "data/ramjet/users.json"), "hush-ada"));
  CHECK(succeeds({"topic", "create", "orders"}));
  CHECK(succeeds({"message", "send", "orders", "a copied message"}));
  CHECK(contains(contents_of(slave.directory / "data/commitlog/00000000000000000000"),
                 "a copied message"));
  slave.stop();
  master.stop();
}

TEST_CASE("users outlast the failover that follows their change at once") {
  const EtcdServer etcd;
  std::array<std::optional<GuardedNode>, 3> members;
  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i].emplace(Settings{{"replication.role", "elected"},
                                {"replication.etcd", etcd.url()},
                                {"broker.id", std::to_string(i + 1)},
                                {"tls.outgoing", "true"}},
                       "broker");
  }
  Authority authority;
  for (auto& member : members) {
    member->settings["tls.mode"] = "permissive";
    member->settings.merge(authority.enforcing());
    member->launch();
  }
  GuardedNode* master = nullptr;
  const auto has_master_of = [&](std::size_t count) {
    for (auto& member : members) {
      const ReplicationStatus status = standing_of(*member);
      master = &*member;
      if (status.is_master && status.is_healthy && status.in_sync.size() == count) return true;
    }
    return false;
  };
  REQUIRE(eventually([&] { return has_master_of(3); }));
  HeldPeer admin = master->as_admin();
  set_user(admin, "gone", {"Allow Sub *"});
  set_user(admin, "ada", {"Allow Sub *"});
  admin.call(DeleteUserRequest{{.user = "gone"}});
  master->crash();

  REQUIRE(eventually([&] { return has_master_of(2); }));
  CHECK((knows(*master, "ada") && !knows(*master, "gone")));
  HeldPeer next_admin = master->as_admin();
  set_user(next_admin, "bob", {"Allow Sub *"});
  for (auto& member : members) {
    if (!member->process().running()) member->start();
    CHECK(eventually([&] { return knows(*member, "bob"); }));
  }
  for (auto& member : members) member->stop();
}

}  // namespace
}  // namespace ramjet::test
