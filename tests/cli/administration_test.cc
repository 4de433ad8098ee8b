#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <doctest/doctest.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "protocol/messages/admin.h"
#include "tests/broker/held.h"
#include "tests/cli/site.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using Json = nlohmann::json;

/// A server, and a client of its topic "orders" and group "billing".
struct Administered : Served {
  Administered() {
    peer.create_topic(2);
    peer.create_group();
  }

  /// A line of the command's --json output.
  Json json(Strings arguments, std::size_t line = 0) const {
    arguments.emplace_back("--json");
    return Json::parse(lines_of((*this)(std::move(arguments))).at(line));
  }

  /// Runs it with a terminal for its input, on which `answer` has been typed.
  Finished run_answering(Strings arguments, std::string_view answer) const {
    const Descriptor terminal(posix_openpt(O_RDWR | O_NOCTTY));
    REQUIRE(unlockpt(terminal.number()) == 0);
    const Descriptor input(open(ptsname(terminal.number()), O_RDONLY | O_NOCTTY));
    REQUIRE(write(terminal.number(), answer.data(), answer.size()) > 0);
    Launch launch = command(std::move(arguments));
    launch.set_up = [&] { dup2(input.number(), STDIN_FILENO); };
    return run_program(launch);
  }

  HeldPeer peer{broker_port};
};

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

TEST_CASE_FIXTURE(Administered, "a topic is shown, updated, and deleted only on a yes") {
  peer.call(protocol::CreateTopicRequest{.topic = "orders",
                                         .read_queues = 2,
                                         .write_queues = 2,
                                         .order = true,
                                         .attributes = "+message.type=FIFO"});
  peer.send(peer.message("m", 1));
  peer.commit(0);
  const Json shown = json({"topic", "show", "orders"});
  CHECK(shown["messages"] == 1);
  CHECK(shown["groups"] == Json{"billing"});
  CHECK(shown["queues"][1]["max_offset"] == 1);

  (*this)({"topic", "update", "orders", "--queues", "3", "--permission", "r"});
  const protocol::TopicConfig config = peer.topic_config("orders");
  CHECK(config.read_queues == 3);
  CHECK(config.permission == protocol::permission::read);
  CHECK(config.order);
  CHECK(config.attributes.size() == 1);
  complaint(2, run({"topic", "update", "orders", "--read-queues", "1", "--yes"}));
  CHECK(contains(complaint(7, run({"topic", "update", "orders", "--queues", "1"})), "--yes"));

  CHECK(contains(complaint(7, run({"topic", "delete", "orders"}, "y\n")), "1 message"));
  CHECK(run_answering({"topic", "delete", "orders"}, "\n").status == 7);
  CHECK(peer.max_offset(1) == 1);
  CHECK(run_answering({"topic", "delete", "orders"}, " Yes\n").status == 0);
  complaint(4, run({"topic", "show", "orders"}));
}

TEST_CASE_FIXTURE(Administered, "a group is created, updated and deleted, and never by a look") {
  complaint(4, run({"group", "show", "audit"}));
  complaint(4, run({"group", "update", "audit", "--consume", "off"}));
  CHECK(json({"group", "create", "audit", "--max-retries", "3"})["created"] == true);
  complaint(1, run({"group", "create", "audit", "--max-retries", "4"}));
  (*this)({"group", "update", "audit", "--consume", "off"});
  peer.group = "audit";
  CHECK(peer.group_config().retry_max_times == 3);
  CHECK_FALSE(peer.group_config().consume_enable);

  peer.join("one");
  peer.commit(0);
  CHECK(contains(complaint(7, run({"group", "delete", "audit"})), "consumers online"));
  (*this)({"group", "delete", "audit", "--yes"});
  CHECK(std::ranges::count(peer.all_groups(), "audit") == 0);
  CHECK(std::ranges::count(peer.all_topics(), "%RETRY%audit") == 0);
  CHECK(peer.committed() == -1);
}

TEST_CASE_FIXTURE(Administered, "group show says why, lines up wide text, and escapes a client's") {
  peer.send(peer.message("m"));
  Peer second(broker_port);
  peer.join("订单\x1b[2J", {.expression = "a"});
  second.join("plain", {.expression = "b"});

  const Finished checked = run({"group", "show", "billing", "--check"});
  CHECK(checked.status == 8);
  CHECK(contains(checked.output, "! Members subscribe differently"));
  CHECK_FALSE(contains(checked.output, "\x1b"));
  CHECK(contains(checked.output, "\nplain        127.0.0.1:"));
  CHECK(contains(checked.output, "\n订单\\x1b[2J  127.0.0.1:"));

  const Json listed = json({"group", "list"});
  CHECK(listed["lag"] == 1);
  CHECK(listed["clients"] == 2);
  CHECK(listed["findings"][0]["kind"] == "different_subscriptions");
  complaint(7, run({"message", "consume", "orders", "--group", "billing"}));
}

TEST_CASE_FIXTURE(Administered,
                  "a reset goes to a time or an offset, and a dry run moves nothing") {
  for (int i = 0; i < 3; ++i) peer.send(peer.message("m"));
  peer.commit(1);
  const auto reset = [](Strings more) {
    more.insert(more.begin(), {"group", "reset", "billing", "orders"});
    return more;
  };

  complaint(7, run({"message", "consume", "orders", "--group", "billing", "--tag", "none"}));
  CHECK(json(reset({"--to", "end", "--dry-run"}))["to"] == 3);
  CHECK(contains(complaint(7, run(reset({"--to", "1h"}))), "get 1 message again, and skip 0"));
  complaint(2, run(reset({"--queue", "0", "--offset", "4", "--yes"})));
  CHECK(peer.committed() == 1);

  (*this)(reset({"--to", "2999-01-01 08:00:00.000 UTC", "--yes"}));
  CHECK(peer.committed() == 3);
  CHECK(json(reset({"--queue", "0", "--offset", "2", "--yes"}))["from"] == 3);
  CHECK(peer.committed() == 2);
}

TEST_CASE_FIXTURE(Administered, "dead letters are listed, and go back once, to their group alone") {
  CHECK((*this)({"group", "dead-letters", "billing", "--json"}) == "");
  for (const char* body : {"one", "two", "three"}) {
    const Receipt sent = peer.send_with(body, {"note", "kept"});
    peer.call(protocol::SendBackRequest{sent.log_offset, "billing", -1, {}});
  }
  CHECK(contains((*this)({"group", "dead-letters", "billing"}), "has 3 dead letters"));
  complaint(7, run({"group", "resend", "billing"}));
  CHECK(json({"group", "resend", "billing", "--count", "1", "--yes"})["resent"] == 1);
  CHECK(json({"group", "dead-letters", "billing"})["body"] == "two");

  const std::string large(2000, 'x');
  peer.call(
      protocol::SendBackRequest{peer.send(peer.message(large)).log_offset, "billing", -1, {}});
  peer.call(protocol::UpdateConfigRequest{.body = "maxMessageSize=1024"});
  CHECK(contains(complaint(1, run({"group", "resend", "billing", "--yes"})), "after 2 were sent"));
  CHECK(json({"group", "dead-letters", "billing"})["body"] == large);

  CHECK(peer.max_offset() == 4);
  peer.topic = "%RETRY%billing";
  const Pulled retries = peer.pull(peer.from(0));
  CHECK(retries.bodies() == Strings{"one", "two", "three"});
  CHECK(retries.records.at(0).reconsume_times == 0);
  CHECK(property_of(retries.records.at(0), "RETRY_TOPIC") == "orders");
  CHECK(property_of(retries.records.at(0), "note") == "kept");
}

TEST_CASE_FIXTURE(Administered, "a message is sent with all its options, tailed, and found") {
  for (const char* body : {"old", "older", "last"}) peer.send(peer.message(body, 1));
  Process tail(command({"message", "tail", "orders", "--last", "1", "--count", "2"}));
  tail.wait_for_output("broker-a/1@2  tag=-  keys=-  last\n");

  const Json sent = json(
      {"message", "send", "orders", "\x07new", "--tag", "t", "--keys", "k1 k2", "-p", "a=b=c"});
  CHECK(tail.wait_for_exit() == 0);
  CHECK(lines_of(tail.output()).at(1).ends_with("tag=t  keys=k1 k2  \\x07new"));
  CHECK(json({"message", "find", "orders", "--key", "k2"})["properties"]["a"] == "b=c");
  for (const char* id : {"id", "offset_id"}) {
    CHECK(json({"message", "find", "orders", "--id", sent[id]})[id] == sent[id]);
  }
  complaint(4, run({"message", "find", "orders", "--key", "k"}));

  const std::int32_t queue =
      json({"message", "send", "orders", "soon", "--delay", "30ms"})["queue"];
  const Pulled due = peer.await(3 * queue + (sent["queue"] == queue ? 1 : 0), queue);
  CHECK(due.records.at(0).store_time_ms >= due.records.at(0).born_time_ms + 30);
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

TEST_CASE_FIXTURE(Administered,
                  "cluster set asks before it may lose messages, and config show has it") {
  complaint(7, run({"cluster", "set", "fileReservedTime=1"}));
  complaint(7, run({"cluster", "set", "store.retention = 1h"}));
  CHECK(contains(complaint(2, run({"cluster", "set", "fileReservedTim=1"})), "has no key"));
  CHECK(contains(complaint(2, run({"cluster", "set", "store.dir=/x"})), "store.retention"));
  (*this)({"cluster", "set", "store.retention=1h", "nameserver.order_topics=true", "--yes"});
  CHECK(json({"cluster", "config", "retention"})["settings"] == Json{{"store.retention", "1h"}});

  Launch show = command({"config", "show"});
  show.directory = directory.path();
  const std::string shown = output_of(run_program(show));
  CHECK(contains(shown, "retention = \"1h\"                        # set at run time"));
  CHECK(contains(shown, "order_topics = true"));
}

TEST_CASE_FIXTURE(Administered, "bash completes commands, options and names") {
  std::ofstream(directory / "completion.bash") << (*this)({"completion"});
  const auto completions = [&](const std::string& line) {
    const std::string script = R"(source completion.bash
      COMP_LINE=$1 COMP_POINT=${#1}; read -ra COMP_WORDS <<<"$1"
      [[ $1 != *' ' ]] || COMP_WORDS+=('')
      COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _ramjet "$2"; echo "${COMPREPLY[*]}")";
    return output_of(run_program(
        {.arguments = {"-c", script, "", line, fmt::format("/proc/{}/exe", process.id())},
         .directory = directory.path(),
         .program = "bash"}));
  };
  CHECK(completions("ramjet gr") == "group\n");
  CHECK(completions("ramjet group re") == "reset resend\n");
  CHECK(completions("ramjet group reset --d") == "--dry-run\n");
  CHECK(completions("ramjet group reset -n " + nameserver + " ") == "billing\n");
  CHECK(completions("ramjet group reset -n " + nameserver + " billing --yes o") == "orders\n");
}

TEST_CASE_FIXTURE(Administered,
                  "a look goes on without a broker that is frozen, and a change does not") {
  Node frozen({{"broker.name", "broker-b"}, {"broker.nameservers", nameserver}}, "broker");
  frozen.start();
  peer.send(peer.message("m"));
  peer.commit(0);
  REQUIRE(eventually([&] { return contains((*this)({"cluster", "status"}), "broker-b"); }));
  frozen.process().signal(SIGSTOP);

  const Finished partial = run({"group", "show", "billing", "--timeout", "2s"});
  CHECK(contains(complaint(3, partial), "left out broker-b"));
  CHECK(contains(partial.output, "1 message to finish"));
  complaint(3, run({"group", "update", "billing", "--consume", "off", "--timeout", "200ms"}));
  CHECK(peer.group_config().consume_enable);
}

}  // namespace
}  // namespace ramjet::test
