#include <doctest/doctest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <fstream>

#include "tests/broker/peer.h"
#include "tests/support/eventually.h"
#include "tests/support/frames.h"

namespace ramjet::test {
namespace {

using namespace protocol;
using namespace std::string_literals;

/// A started node whose topic exists, and a well-behaved client of it.
struct Bystander {
  void start() {
    peer.emplace(node.start());
    peer->create_topic();
    peer->create_group();
  }

  void check_service() {
    const Receipt receipt = peer->send(peer->message("still served", 1));
    CHECK(peer->pull(peer->from(receipt.queue_offset, 1)).bodies() == Strings{"still served"});
  }

  Node node;
  std::optional<Peer> peer;
};

/// As Docker's default profile does.
void forbid(std::uint32_t system_call) {
  std::array<sock_filter, 4> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, system_call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

bool names_cause_and_remedy(const std::string& errors) {
  return contains(errors, "io_uring: Operation not permitted") && contains(errors, "seccomp");
}

TEST_SUITE_BEGIN("heavy");

TEST_CASE_FIXTURE(Bystander,
                  "where io_uring is forbidden epoll serves, unless io_uring was named") {
  SUBCASE("its set-up") {
    node.how.set_up = [] { forbid(SYS_io_uring_setup); };
  }
  SUBCASE("its use") {
    node.how.set_up = [] { forbid(SYS_io_uring_enter); };
  }

  node.settings["runtime.engine"] = "io_uring";
  node.launch();
  CHECK(node.process().wait_for_exit() == 1);
  CHECK(names_cause_and_remedy(node.process().errors()));

  node.settings["runtime.engine"] = "auto";
  start();
  check_service();
  node.stop();
  CHECK(contains(node.process().errors(), "epoll"));
  CHECK(names_cause_and_remedy(node.process().errors()));
}

TEST_CASE_FIXTURE(Bystander,
                  "a malformed frame closes only its own connection, and floods no log") {
  start();
  const Strings frames = {"GET / HTTP/1.1\r\n\r\n",
                          "\x01\0\0\0\0\0\0\x02{}"s,
                          "\xff\xff\xff\xff",
                          "\0\0\0\0"s,
                          "\0\0\0\x06\0\0\0\x09{}"s,
                          "\0\0\0\x06\x07\0\0\x02{}"s,
                          "\0\0\0\x06\x01\0\0\x02{}"s,
                          test::frame_of("{\"code\":"),
                          test::frame_of("{\"x\":" + std::string(100'000, '['))};
  const Instant first = now();
  for (int round = 0; round < 20; ++round) {
    for (const std::string& frame : frames) {
      Peer vandal(node.broker_port);
      vandal.send_bytes(frame);
      CHECK_FALSE(vandal.next_reply());
    }
  }
  const auto seconds = (now() - first) / 1s + 1;
  check_service();
  node.stop();

  const std::string errors = node.process().errors();
  long lines = 0;
  for (std::size_t at = 0; (at = errors.find("closed the connection", at)) != errors.npos; ++at) {
    ++lines;
  }
  CHECK(lines >= 1);
  CHECK(lines <= seconds * runtime_options().cores);
}

TEST_CASE_FIXTURE(Bystander, "a declared length reserves no memory") {
  constexpr std::size_t liar_count = 200;
  start();
  const std::int64_t before = node.memory("VmSize");
  std::vector<Peer> liars;
  while (liars.size() < liar_count) {
    Peer& liar = liars.emplace_back(node.broker_port);
    // The reply shows that the start of the 15 MiB frame behind the request has been read too.
    liar.send_bytes(std::string(liar.frame_of(GetMaxOffsetRequest{liar.topic}).view()) +
                    "\0\xf0\0\0\0\0\0\x02{}"s);
    liar.reply_to(liar.last_opaque());
  }
  check_service();
  CHECK(node.memory("VmSize") - before < std::int64_t{liar_count * 1_MiB});
}

TEST_CASE_FIXTURE(Bystander, "clients that stop reading stall no other, and hold little memory") {
  // Freed memory must not count.
  node.how.environment = {"ASAN_OPTIONS=quarantine_size_mb=1"};
  start();
  peer->send(peer->message(noise(1_MiB)));
  const std::int64_t before = node.memory("VmRSS");

  std::vector<Peer> deaf;
  for (int i = 0; i < 6; ++i) {
    Peer& client = deaf.emplace_back(node.broker_port);
    std::string pulls;
    for (int j = 0; j < 200; ++j) pulls += client.frame_of(client.from(0)).view();
    pulls += client.frame_of(client.message("all pulls are in", 2)).view();
    REQUIRE(client.offer_bytes(pulls) == pulls.size());
  }
  REQUIRE(eventually([&] { return peer->max_offset(2) == 6; }));
  check_service();
  for (int i = 0; i < 20; ++i) CHECK(peer->pull(peer->from(0)).records.size() == 1);
  CHECK(node.memory("VmHWM") - before < std::int64_t{128_MiB});
  node.stop();
}

TEST_CASE_FIXTURE(Bystander, "10,000 idle connections stall no other, and hold little memory") {
  constexpr std::size_t idle_count = 10'000;
  raise_descriptor_limit();
  start();
  const std::int64_t before = node.memory("VmRSS");
  std::vector<Descriptor> idle;
  while (idle.size() < idle_count - 1) {
    REQUIRE(idle.emplace_back(connect_to(node.broker_port)).valid());
    // Keeps within the listener's backlog.
    if (idle.size() % 1000 == 0) Peer(node.broker_port).max_offset();
  }
  peer.emplace(node.broker_port);
  check_service();
  CHECK(node.memory("VmRSS") - before < std::int64_t{idle_count * 16_KiB});
  CHECK(Peer(std::move(idle.front())).max_offset(1) == 1);
  node.stop();
}

TEST_CASE_FIXTURE(Bystander, "with no descriptor left for a new client, the others lose nothing") {
  constexpr int queue_count = 300;
  node.how.set_up = [] {
    const rlimit limit{256, 256};
    setrlimit(RLIMIT_NOFILE, &limit);
  };
  start();
  std::vector<Descriptor> crowd;
  while (crowd.size() < 300) crowd.push_back(connect_to(node.broker_port));
  node.process().wait_for_errors("too many open files");

  // More queues than descriptors, and enough bytes for new segments.
  peer->create_topic(queue_count);
  const std::string body = noise(64_KiB);
  for (int queue = 0; queue < queue_count; ++queue) peer->send(peer->message(body, queue));
  peer->commit(1);
  for (int queue = 0; queue < queue_count; ++queue) {
    REQUIRE((peer->pull(peer->from(0, queue)).bodies() == Strings{body}));
  }

  SUBCASE("and new ones are served once the crowd has left") {
    crowd.clear();
    CHECK(eventually([&] {
      Peer newcomer(node.broker_port);
      newcomer.start(GetMaxOffsetRequest{newcomer.topic});
      return newcomer.next_reply().has_value();
    }));
  }
  SUBCASE("and a stop saves it all") {
    node.stop();
    peer.emplace(node.start());
    CHECK(peer->committed() == 1);
    for (int queue = 0; queue < queue_count; ++queue) REQUIRE(peer->max_offset(queue) == 1);
  }
}

TEST_CASE_FIXTURE(Bystander, "in a small container, a queue is young by the container's memory") {
  const std::string groups = node.directory / "cgroup";
  std::filesystem::create_directories(groups + "/memory");
  for (const char* file : {"/memory.max", "/memory/memory.limit_in_bytes"}) {
    std::ofstream(groups + file) << 16_MiB;
  }
  node.how.set_up = [&groups] {
    if (unshare(CLONE_NEWNS) != 0 ||
        mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount(groups.c_str(), "/sys/fs/cgroup", nullptr, MS_BIND, nullptr) != 0) {
      _exit(1);
    }
  };
  if (run_program({.arguments = {"--help"}, .set_up = node.how.set_up}).status != 0) {
    MESSAGE("SKIPPED: showing a process another control group takes root");
    return;
  }
  start();
  const QueryConsumerOffsetRequest first_query{.group = peer->group, .topic = peer->topic};
  const std::string body = noise(1_MiB);
  for (int i = 0; i < 6; ++i) peer->send(peer->message(body));
  CHECK(peer->call(first_query).offset == 0);
  peer->send(peer->message(body));
  CHECK(peer->refuses(first_query, Code::query_not_found));
  node.stop();
}

TEST_SUITE_END();

}  // namespace
}  // namespace ramjet::test
