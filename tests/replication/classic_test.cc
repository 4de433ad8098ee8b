#include <doctest/doctest.h>
#include <sys/socket.h>

#include <csignal>
#include <filesystem>

#include "protocol/bodies/replication.h"
#include "protocol/messages/replication.h"
#include "runtime/units.h"
#include "tests/broker/peer.h"
#include "tests/replication/status.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

namespace fs = std::filesystem;
using protocol::ReplicationStatus;

/// Plays a slave by hand.
class Impostor : public BlockingClient {
 public:
  explicit Impostor(const Node& master) : BlockingClient(master.broker_port + 1) {}

  void report(std::int64_t offset) {
    Buffer bytes;
    bytes.append_big_endian(offset);
    send_bytes(bytes.view());
  }

  /// Reads frames up to that offset, and yields where the first began.
  std::int64_t read_up_to(std::int64_t end) {
    std::optional<std::int64_t> first;
    for (std::int64_t next = -1; next < end;) {
      const std::string head = read(12);
      REQUIRE(head.size() == 12);
      next = load_big_endian<std::int64_t>(head.data());
      first = first.value_or(next);
      next += std::ssize(read(load_big_endian<std::int32_t>(head.data() + 8)));
    }
    return first.value();
  }

  void skip_to_close() {
    while (!read(4096).empty()) {
    }
  }

 private:
  std::string read(std::size_t count) const {
    std::string bytes(count, '\0');
    if (count > 0)
      bytes.resize(std::max<ssize_t>(0, recv(descriptor(), bytes.data(), count, MSG_WAITALL)));
    return bytes;
  }
};

struct Pair {
  Pair() {
    slave.settings.insert(
        {{"broker.id", "1"}, {"broker.nameservers", loopback(master.name_server_port)}});
  }

  void start_master() {
    producer.emplace(master.start());
    producer->create_topic();
  }

  void start_slave() {
    slave.start();
    REQUIRE(eventually([&] { return status_of(slave).is_healthy; }));
  }

  void send(int count, const std::string& body = "body") {
    for (int i = 0; i < count; ++i) producer->send(producer->message(body));
  }

  void await_copy() const {
    REQUIRE(
        eventually([&] { return status_of(slave).confirmed_end == status_of(master).log_end; }));
  }

  void await_slaves(std::size_t count) const {
    REQUIRE(eventually([&] { return status_of(master).replicas.size() == count; }));
  }

  void await_trouble(std::string_view words) {
    slave.process().wait_for_errors(words);
    CHECK(contains(slave.process().errors(), "move its store aside"));
    CHECK(contains(status_of(slave).trouble, words));
    CHECK(!status_of(slave).is_healthy);
  }

  Node master{{{"store.segment_size", "1MiB"}}};
  Node slave{{{"store.segment_size", "1MiB"}, {"replication.role", "slave"}}, "broker"};
  std::optional<Peer> producer;
};

struct SyncPair : Pair {
  SyncPair() {
    master.settings.insert({{"replication.role", "sync_master"}, {"replication.timeout", "1h"}});
  }

  /// Yields the send's opaque, once its record is in the log.
  std::int32_t start_send() {
    const std::int64_t before = status_of(master).log_end;
    const std::int32_t opaque = producer->start(producer->message("body"));
    REQUIRE(eventually([&] { return status_of(master).log_end > before; }));
    return opaque;
  }
};

TEST_CASE_FIXTURE(Pair, "a slave copies the whole log, and goes on after either side is killed") {
  start_master();
  send(8, std::string(300_KiB, 'a'));
  start_slave();
  await_copy();

  slave.crash();
  send(3);
  start_slave();
  await_copy();
  master.crash();
  start_master();
  await_slaves(1);
  send(1, "last");
  // A stop waits for the slave to have it.
  master.stop();

  Peer reader(slave.broker_port);
  CHECK(reader.await(11).bodies() == Strings{"last"});
  CHECK(reader.pull(reader.from(0)).bodies().front().size() == 300_KiB);
  slave.stop();
  CHECK(run_program({.arguments = {"store", "verify", slave.directory / "data"}}).status == 0);
}

TEST_CASE_FIXTURE(Pair, "a slave whose log has diverged says so, and keeps what it has") {
  start_master();
  send(3, "first life");
  start_slave();
  await_copy();
  const std::int64_t end = status_of(slave).log_end;
  slave.stop();
  master.stop();
  fs::remove_all(master.directory / "data");
  start_master();

  SUBCASE("and is longer") {}
  SUBCASE("and is shorter") { send(9, "second life"); }
  slave.start();
  await_trouble("diverged");
  CHECK(status_of(slave).log_end == end);
  Peer reader(slave.broker_port);
  CHECK(reader.pull(reader.from(0)).bodies() == Strings(3, "first life"));
}

TEST_CASE_FIXTURE(Pair, "a slave whose place has expired says so, and its advice works") {
  master.settings.insert({{"store.max_size", "4MiB"}, {"store.clean_interval", "50ms"}});
  start_master();
  producer->send(producer->message("expires", 1));
  start_slave();
  await_copy();
  slave.stop();
  send(20, std::string(300_KiB, 'a'));
  REQUIRE(eventually([&] { return status_of(master).log_start > 0; }));
  slave.start();
  await_trouble("expired");

  slave.stop();
  fs::remove_all(slave.directory / "data");
  master.stop();
  master.settings.erase("store.max_size");
  start_master();
  start_slave();
  await_copy();
  Peer reader(slave.broker_port);
  CHECK(eventually([&] { return reader.max_offset(0) == 20 && reader.max_offset(1) == 1; }));
}

TEST_CASE_FIXTURE(Pair, "a segment does not expire under a slave that is copying it") {
  master.settings.insert({{"store.max_size", "4MiB"}, {"store.clean_interval", "50ms"}});
  start_master();
  // Each new link reads the log from its start.
  for (int i = 0; i < 20 && status_of(master).log_start == 0; ++i) {
    Impostor joiner(master);
    joiner.report(0);
    CHECK(joiner.read_up_to(1) == 0);
    send(1, std::string(300_KiB, 'a'));
  }
  CHECK(status_of(master).log_start == 0);
  CHECK(eventually([&] { return status_of(master).log_start > 0; }));
}

TEST_CASE_FIXTURE(Pair, "a slave with segments of another size names the setting") {
  slave.settings["store.segment_size"] = "2MiB";
  start_master();
  send(4, std::string(300_KiB, 'a'));
  slave.start();
  slave.process().wait_for_errors("store.segment_size");
}

TEST_CASE_FIXTURE(Pair, "only those in replication.allow get the log") {
  master.settings["replication.allow"] = "192.0.2.0/24";
  start_master();
  Impostor(master).skip_to_close();
  master.process().wait_for_errors("127.0.0.1 is not in replication.allow");

  master.stop();
  master.settings["replication.allow"] = "192.0.2.0/24,127.0.0.0/8";
  start_master();
  start_slave();
}

TEST_CASE_FIXTURE(SyncPair, "a sync master's send waits for a paused slave, unseen, and alone") {
  start_master();
  start_slave();
  await_copy();
  slave.process().signal(SIGSTOP);
  const std::int32_t send = start_send();
  CHECK(producer->max_offset() == 0);
  CHECK(producer->replies_held() == 0);

  slave.process().signal(SIGCONT);
  CHECK(Receipt(producer->reply_to(send)).queue_offset == 0);
  master.crash();
  CHECK(Peer(slave.broker_port).await(0).bodies() == Strings{"body"});
}

TEST_CASE_FIXTURE(SyncPair, "only a report of bytes that were sent is an acknowledgement") {
  start_master();
  Impostor first(master);
  first.report(0);
  CHECK(first.read_up_to(status_of(master).log_end) == 0);
  const std::int32_t send = start_send();
  const std::int64_t end = status_of(master).log_end;

  Impostor at_the_end(master);
  at_the_end.report(end);
  at_the_end.report(end);
  await_slaves(2);
  at_the_end.report(end + 1);
  at_the_end.skip_to_close();
  for (const std::string_view stray :
       {"GET / HTTP/1.1\r\n\r\n", "\xff\xff\xff\xff\xff\xff\xff\xff"}) {
    Impostor stranger(master);
    stranger.send_bytes(stray);
    stranger.skip_to_close();
  }
  first.read_up_to(end);
  first.report(end - 1);
  REQUIRE(eventually([&] { return status_of(master).replicas.front().log_end == end - 1; }));
  CHECK(producer->max_offset() == 0);
  CHECK(producer->replies_held() == 0);

  first.report(end);
  CHECK(producer->reply_to(send).code() == Code::success);
}

TEST_CASE_FIXTURE(SyncPair, "a sync master waits for as many slaves as min_in_sync asks") {
  master.settings["replication.min_in_sync"] = "3";
  start_master();
  start_slave();
  CHECK(producer->exchange(producer->message("body")).code() == Code::slave_not_available);
  CHECK(contains(status_of(master).trouble, "fewer than 2 slaves"));

  std::optional<Impostor> second(master);
  second->report(0);
  await_slaves(2);
  const std::int32_t confirmed = start_send();
  await_copy();
  CHECK(producer->max_offset() == 1);
  second->read_up_to(status_of(master).log_end);
  second->report(status_of(master).log_end);
  CHECK(producer->reply_to(confirmed).code() == Code::success);

  const std::int32_t deserted = start_send();
  second.reset();
  CHECK(producer->reply_to(deserted).code() == Code::slave_not_available);
}

}  // namespace
}  // namespace ramjet::test
