#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <doctest/doctest.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "protocol/messages/send.h"
#include "protocol/record.h"
#include "runtime/units.h"
#include "tests/cli/site.h"
#include "tests/support/blocking_client.h"
#include "tests/support/machine.h"
#include "tests/support/ports.h"
#include "tests/support/process.h"
#include "tests/support/text.h"

namespace ramjet::test {
namespace {

TEST_CASE("a wrong command line gets one line and status 2") {
  for (const auto& [arguments, cause] : std::vector<std::pair<Strings, std::string>>{
           {{"serv"}, "serv"},
           {{"serve", "--set", "store.flsh=sync"}, "the nearest is store.flush"},
           {{"broker", "--config", "/nowhere.conf"}, "No such file"},
           {{"topic", "create"}, "TOPIC is required; see `ramjet topic create --help`"},
           {{"topic", "create", "../x"}, "may have only"},
           {{"topic", "create", "t", "--queues", "0"}, "from 1 to 1024"},
           {{"topic", "list", "-n", "host\x1b[2J"}, "host\\x1b[2J"},
           {{"message", "send", "t", ""}, "cannot be empty"},
           {{"message", "send", "t", "--tag",
             "a\x02"
             "DELAY\x01"
             "3",
             "x"},
            "control character"},
           {{"message", "send", "t", "x", "-p", "UNIQ_KEY=1"}, "RocketMQ's own"},
           {{"message", "send", "t", "x", "-p", "name"}, "NAME=VALUE"},
           {{"group", "reset", "g", "t", "--to", "noon"}, "an age such as 2h"},
           {{"group", "reset", "g", "t", "--offset", "1"}, "--queue and --offset"},
           {{"cluster", "promote", "broker-a"}, "ID is required"},
           {{"cluster", "promote", "broker-a", "0"}, "from 1 to"},
           {{"message", "consume", "t", "--from", "middle"}, "start or end"}}) {
    const std::string line = complaint(2, Site().run(arguments));
    CHECK_MESSAGE(contains(line, cause), line);
  }
}

TEST_CASE("every command's help has an example") {
  for (const std::string words :
       {"serve",          "broker",        "nameserver",      "topic create",
        "topic list",     "message send",  "message consume", "config check",
        "config show",    "config import", "cluster status",  "cluster promote",
        "cluster config", "cluster set",   "topic show",      "topic update",
        "topic delete",   "group create",  "group list",      "group show",
        "group update",   "group delete",  "group reset",     "group dead-letters",
        "group resend",   "message tail",  "message find"}) {
    CHECK(contains(Site()(absl::StrSplit(words + " --help", ' ')), "\n  ramjet " + words));
  }
}

TEST_CASE("config check and config show warn on standard error, and show tells each origin") {
  const Site site;
  const std::string file = site.directory / "broker.conf";
  std::ofstream(file) << "brokerIP2=a\nflushDiskType=SYNC_FLUSH\n";

  const std::string store = site.directory / "store";
  const Finished checked = site.run({"config", "check", "-c", file, "--set", "store.dir=" + store});
  CHECK(lines_of(output_of(checked)) ==
        Strings{"The configuration is valid, with 1 warning.",
                "There is no store in " + store + ". Ramjet will create an empty one."});
  CHECK(contains(checked.errors, "broker.conf:1: \"brokerIP2\" is ignored"));

  const std::string shown = site({"config", "show", "-c", file, "--role", "broker"});
  CHECK(contains(shown, fmt::format("{:<40}# {}:2\n", "flush = \"sync\"", file)));
  CHECK(contains(shown, "# NAMESRV_ADDR\n"));
}

TEST_CASE("config check names all that blocks a move, in the file and in its store") {
  const Site site;
  const std::string file = site.directory / "broker.conf";
  const std::string store = site.directory / "store";
  std::filesystem::create_directories(store + "/batchconsumequeue/orders");
  std::ofstream(store + "/checkpoint") << "RocketMQ's";
  std::ofstream(file) << "enableLmq=true\nflushDiskType=often\nstorePathRootDir=" << store;

  const Finished blocked = site.run({"config", "check", "-c", file});
  CHECK(blocked.status == 2);
  for (const std::string cause :
       {":1: enableLmq", ":2: flushDiskType", "batch queues", "3 problems"}) {
    CHECK_MESSAGE(contains(blocked.errors, cause), blocked.errors);
  }

  std::ofstream(file) << "storePathRootDir=" << store;
  CHECK(site.run({"config", "check", "-c", file}).status == 1);
  std::filesystem::remove_all(store + "/batchconsumequeue");
  CHECK(contains(site({"config", "check", "-c", file}), store + " is RocketMQ's"));
}

TEST_CASE("config import takes a file of any name, and overwrites none") {
  const Site site;
  const std::string file = site.directory / "broker-a.cfg";
  const std::string output = site.directory / "ramjet.toml";
  std::ofstream(file) << "flushDiskType=SYNC_FLUSH\n";
  CHECK(contains(site({"config", "import", file}), "flush = \"sync\"\n"));
  CHECK(site({"config", "import", file, "--output", output}).empty());

  std::ofstream(file) << "flushDiskType=ASYNC_FLUSH\n";
  CHECK(contains(complaint(1, site.run({"config", "import", file, "-o", output})), "File exists"));
  CHECK(contains(site({"config", "show", "-c", output}), "flush = \"sync\""));

  std::ofstream(file) << "enableLmq=true\n";
  CHECK(site.run({"config", "import", file, "-o", output + "2"}).status == 2);
  CHECK(!std::filesystem::exists(output + "2"));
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

TEST_CASE("topic create leaves a topic that exists alone, and topic list hides the system's") {
  const Served served({"broker.auto_create_topics=false"});
  CHECK(contains(complaint(4, served.run({"message", "send", "t", "x"})), "topic create t"));
  CHECK(contains(complaint(4, served.run({"message", "consume", "t"})), "no topic t"));
  CHECK(contains(complaint(2, served.run({"topic", "create", "t", "--cluster", "x"})),
                 "DefaultCluster"));

  CHECK(served({"topic", "create", "t", "--queues", "3", "--json"}) ==
        R"({"topic":"t","broker":"broker-a","queues":3,"created":true})"
        "\n");
  CHECK(served({"topic", "create", "t"}) == "Topic t already exists on broker-a, with 3 queues\n");
  CHECK(contains(complaint(1, served.run({"topic", "create", "t", "--queues", "2"})), "3 queues"));

  CHECK(served({"topic", "list"}) ==
        "TOPIC  BROKER    READ QUEUES  WRITE QUEUES  PERMISSION\n"
        "t      broker-a  3            3             rw\n");
  CHECK(served({"topic", "list", "--json"}) ==
        R"({"topic":"t","broker":"broker-a","read_queues":3,"write_queues":3,)"
        R"("readable":true,"writable":true,"system":false})"
        "\n");
  CHECK(contains(served({"topic", "list", "--all"}), "DefaultCluster"));
}

TEST_CASE("lines come back in the order they were sent, and a group goes on where it stopped") {
  const Served served;
  std::string lines;
  for (int number = 0; number < 300; ++number) lines += fmt::format("{}\n", number);
  CHECK(lines_of(served({"message", "send", "t"}, lines)).size() == 300);
  CHECK(served({"message", "consume", "t"}) == lines);
  CHECK(served({"message", "consume", "t", "--from", "end"}).empty());

  const Strings as_group{"message", "consume", "t", "--group", "g"};
  Launch onto_a_full_disk = served.command(as_group);
  onto_a_full_disk.set_up = [] { dup2(open("/dev/full", O_WRONLY), STDOUT_FILENO); };
  CHECK(contains(complaint(1, run_program(onto_a_full_disk)), "standard output"));

  const std::string start = served({"message", "consume", "t", "--group", "g", "--count", "3"});
  CHECK(start == "0\n1\n2\n");
  CHECK(start + served(as_group) == lines);
  CHECK(served(as_group).empty());
}

TEST_CASE("--follow prints messages as they come, and --tag chooses by text, not by hash") {
  const Served served;
  served({"message", "send", "t", "--tag", "Aa", "old"});
  Process follower(
      served.command({"message", "consume", "t", "-f", "--tag", "Aa || c", "--count", "2"}));
  follower.wait_for_output("old\n");
  served({"message", "send", "t", "--tag", "BB", "same hash"});
  served({"message", "send", "t", "untagged"});
  served({"message", "send", "t", "--tag", "c", "new"});
  CHECK(follower.wait_for_exit() == 0);
  CHECK(follower.output() == "old\nnew\n");
}

TEST_CASE("a body is safe on a terminal, exact in JSON, and expanded if it was compressed") {
  const Served served;
  served({"message", "send", "t", "--tag", "a", "--keys", "k1 k2"},
         "\xEF\xBB\xBFé\x1b[2J\r\n\r\n\x9b\xff");
  const std::string_view zlib_of_hello("\x78\x9c\xcb\x48\xcd\xc9\xc9\x07\x00\x06\x2c\x02\x15", 13);
  BlockingClient::require_success(
      BlockingClient(served.broker_port)
          .exchange(protocol::SendRequest{
              .topic = "t", .sys_flag = protocol::sys_flag::compressed, .body = zlib_of_hello}));

  CHECK(served({"message", "consume", "t"}) == "é\\x1b[2J\n\\x9b\\xff\nhello\n");
  const Strings objects = lines_of(served({"message", "consume", "t", "--json"}));
  REQUIRE(objects.size() == 3);
  CHECK(objects[0].starts_with(R"({"topic":"t","broker":"broker-a","queue":)"));
  CHECK(contains(objects[0], R"("tag":"a","keys":"k1 k2","born_time_ms":)"));
  CHECK(objects[0].ends_with(R"("body":"é\u001b[2J"})"));
  CHECK(objects[1].ends_with(R"("body_base64":"m/8="})"));
  CHECK(objects[2].ends_with(R"("body":"hello"})"));
}

TEST_CASE("each argument is one message, whatever it looks like") {
  const Served served;
  served({"message", "send", "t", "[1,2]", "consume", "--tag", "a", "two words", "--", "--json"});
  CHECK(served({"message", "consume", "t"}) == "[1,2]\nconsume\ntwo words\n--json\n");
}

TEST_CASE("a send stops at the first message that is refused, and says which") {
  const Served served({"broker.max_message_size=1KiB"});
  const Finished finished =
      served.run({"message", "send", "t", "--json", "a", std::string(2000, 'b'), "c"});
  CHECK(contains(complaint(1, finished), "message 2: "));
  CHECK(lines_of(finished.output).size() == 1);
  CHECK(contains(finished.output, R"("offset":0,"id":")"));
}

TEST_CASE("cluster status shows a master and its slave, and a broker that does not answer") {
  const Served site;
  const Site other;
  Process slave(other.server("broker", {"broker.id=3", "replication.role=slave",
                                        "broker.nameservers=" + site.nameserver}));
  slave.wait_for_output(loopback(other.broker_port + 1) + " (slave 3)");
  site({"topic", "create", "t"});
  slave.wait_until("the slave to catch up", [&] {
    return contains(site({"cluster", "status", "--json"}),
                    R"("lag":0,"role":"slave","healthy":true)");
  });

  const auto rows = [&](Strings arguments) {
    std::vector<Strings> words;
    for (const std::string& line : lines_of(site(std::move(arguments)))) {
      words.push_back(absl::StrSplit(line, "  ", absl::SkipWhitespace()));
      for (std::string& word : words.back()) absl::StripAsciiWhitespace(&word);
    }
    return words;
  };
  const std::vector<Strings> table = rows({"cluster", "status", "broker-a"});
  REQUIRE(table.size() == 3);
  const std::string end = table[1].at(6);
  CHECK(end != "0");
  CHECK(table[1] == Strings{"broker-a", "0", loopback(site.broker_port), "async_master", "-", "-",
                            end, "-", "ok, 1 replica"});
  CHECK(table[2] == Strings{"broker-a", "3", loopback(other.broker_port), "slave", "-", "-", end,
                            "0", "following"});

  CHECK(contains(complaint(2, site.run({"cluster", "status", "b"})), "one of: broker-a"));
  CHECK(contains(complaint(2, site.run({"cluster", "promote", "broker-a", "2"})), "no member 2"));
  CHECK(contains(complaint(1, site.run({"cluster", "promote", "broker-a", "3", "--accept-loss"})),
                 "is not in an elected group"));

  slave.signal(SIGSTOP);
  CHECK(rows({"cluster", "status"}).at(2).back() == "unreachable");
}

}  // namespace
}  // namespace ramjet::test
