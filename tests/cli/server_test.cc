// How `ramjet serve`, `broker` and `nameserver` start and end.

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "runtime/thread_names.h"
#include "runtime/units.h"
#include "tests/cli/site.h"
#include "tests/support/eventually.h"
#include "tests/support/http_client.h"

namespace ramjet::test {
namespace {

using Json = nlohmann::json;

int sleeping_cores_of(const Process& server) {
  int count = 0;
  for (const auto& thread :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/task", server.id()))) {
    const std::string status = contents_of(thread.path() / "stat");
    if (contains(status, core_thread_prefix) && contains(status, ") S ")) ++count;
  }
  return count;
}

TEST_CASE("cores that stayed awake for sends and their syncs fall asleep afterwards") {
  for (const char* flush : {"store.flush=async", "store.flush=sync"}) {
    const Served served({flush});
    served({"message", "send", "t"}, "one\ntwo\nthree\n");
    CHECK(eventually([&] { return sleeping_cores_of(served.process) == 2; }));
  }
}

TEST_CASE("the banner's commands, as printed, take a message through; a signal then ends it well") {
  Served served;
  const std::string banner = served.process.output();
  CHECK(lines_of(banner).front().starts_with("Ramjet"));
  CHECK(contains(banner, loopback(served.broker_port)));
  CHECK(contains(banner, served.directory / "data"));
  CHECK(contains(banner, "2 cores"));

  const std::string script = served.directory / "script";
  std::ofstream(script) << banner.substr(banner.find("terminal:") + 9);
  REQUIRE(std::system(fmt::format("sh -e {0} > {0}.out", script).c_str()) == 0);
  std::string last;
  std::ifstream results(script + ".out");
  for (std::string line; std::getline(results, line);) last = line;
  CHECK(last == "Hello, Ramjet");
  CHECK(served.process.stop(SIGINT) == 0);
}

TEST_CASE("a taken port, a locked store or an unwritable one gets one line with the cause") {
  const Served first;
  const Site second;
  std::ofstream(second.directory / "file") << "in the way";
  for (const auto& [setting, cause] : std::vector<std::pair<std::string, std::string>>{
           {"nameserver.listen=" + first.nameserver, first.nameserver + ": Address already in use"},
           {"broker.listen=" + loopback(first.broker_port), "Address already in use"},
           {"store.dir=" + first.directory / "data", "lock"},
           {"store.dir=file/data", "Not a directory"}}) {
    const Finished finished = run_program(second.server("serve", {setting}));
    CHECK_MESSAGE(contains(complaint(1, finished), cause), finished.errors);
    CHECK(finished.output.empty());
  }
}

TEST_CASE("a store that can no longer be written ends the server with the cause") {
  Served served;
  served({"topic", "create", "t"});
  const rlimit small{64_KiB, 64_KiB};
  REQUIRE(prlimit(served.process.id(), RLIMIT_FSIZE, &small, nullptr) == 0);
  CHECK(served.run({"message", "send", "t"}, std::string(100'000, 'x')).status != 0);
  CHECK(served.process.wait_for_exit() == 1);
  CHECK(contains(lines_of(served.process.errors()).back(), "File too large"));
}

TEST_CASE("lone brokers find a lone name server, and commands span them") {
  const Site site;
  const Site other;
  CHECK(contains(complaint(3, site.run({"topic", "list"})), site.nameserver));
  Process nameserver(site.server("nameserver"));
  nameserver.wait_for_output("is ready");
  CHECK(contains(complaint(3, site.run({"topic", "create", "t"})), "knows no broker"));

  Launch launch = site.server("broker");
  launch.environment = {"NAMESRV_ADDR=" + site.nameserver};
  Process first(launch);
  Process second(
      other.server("broker", {"broker.name=b.2", "broker.nameservers=" + site.nameserver}));
  first.wait_for_output("is ready");
  second.wait_for_output("is ready");

  site({"topic", "create", "t", "--queues", "1"});
  const std::string sent = site({"message", "send", "t", "x", "x"});
  CHECK(contains(sent, "on b.2,"));
  CHECK(contains(sent, "on broker-a,"));
  // Nobody listens on the first of these.
  CHECK(other({"message", "consume", "t", "-n", other.nameserver + ";" + site.nameserver}) ==
        "x\nx\n");
  for (Process* process : {&first, &second, &nameserver}) CHECK(process->stop(SIGTERM) == 0);
}

TEST_CASE("a server tells systemd when it is ready, and can log in JSON to the last line") {
  const Site site;
  const Descriptor manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = site.directory / "notify";
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  REQUIRE(bind(manager.number(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);

  const std::uint16_t http_port = free_port();
  Launch launch =
      site.server("nameserver", {"log.format=json", "http.listen=" + loopback(http_port)});
  launch.environment = {"NOTIFY_SOCKET=" + path};
  Process server(launch);
  std::array<char, 64> note{};
  REQUIRE(eventually([&] { return recv(manager.number(), note.data(), note.size() - 1, 0) > 0; }));
  CHECK(std::string(note.data()) == "READY=1");
  CHECK(http_get(http_port, "/readyz").status == 200);
  CHECK(http_get(http_port, "/metrics").metric("ramjet_ready", {"nameserver"}) == 1);

  const Json failure = Json::parse(complaint(1, run_program(launch)));
  CHECK(failure["level"] == "error");
  CHECK(contains(failure["message"].get<std::string>(), "http.listen"));
  CHECK(server.stop(SIGTERM) == 0);
  CHECK(Json::parse(lines_of(server.errors()).back())["message"] == "stopping");
}

}  // namespace
}  // namespace ramjet::test
