#include <absl/strings/str_split.h>
#include <doctest/doctest.h>

#include <utility>
#include <vector>

#include "tests/cli/site.h"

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

}  // namespace
}  // namespace ramjet::test
