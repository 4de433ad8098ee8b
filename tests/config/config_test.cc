// Ramjet's own keys, from a file and from --set, and what holds for a file of either kind.

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "config/quantity.h"
#include "config/render.h"
#include "tests/config/loading.h"
#include "tests/support/text.h"

namespace ramjet::config {
namespace {

using test::contains;

TEST_CASE("a file sets the options, and --set wins over it") {
  const Settings settings = valid(toml(R"(
    runtime = { cores = 3, engine = "epoll" }
    [broker]
    listen = "0.0.0.0:20911"
    advertise = "mq.example"
    name = "mq-1.example"
    auto_create_topics = false
    client_timeout = "1h30m"
    max_pull_size = 2048
    [store]
    dir = "/srv/mq"
    flush = "async"
    segment_size = "64MiB"
  )",
                                       {"store.flush=sync", "store.flush_interval=1s",
                                        "store.flush_interval=200ms", "broker.listen=[::]:30911"}))
                                .settings;

  CHECK(settings.runtime.cores == 3);
  CHECK(settings.runtime.engine == Engine::epoll);
  CHECK(settings.broker.listen == Endpoint{"::", 30911});
  CHECK(settings.broker.advertise == Endpoint{"mq.example", 30911});
  CHECK(settings.broker.name == "mq-1.example");
  CHECK(!settings.broker.auto_create_topics);
  CHECK(settings.broker.client_timeout == 90min);
  CHECK(settings.broker.max_pull_size == 2048);
  CHECK(settings.broker.store.flush == store::Flush::sync);
  CHECK(settings.broker.store.flush_interval == 200ms);
  CHECK(settings.broker.store.segment_size == 64_MiB);
  CHECK(settings.nameserver.kv_file == "/srv/mq/namesrv/kvConfig.json");
}

TEST_CASE("each word of a choice means its enumerator") {
  CHECK(valid(set("runtime.engine=auto")).settings.runtime.engine == Engine::automatic);
  CHECK(valid(set("runtime.engine=io_uring")).settings.runtime.engine == Engine::io_uring);
  CHECK(valid(set("store.flush=async")).settings.broker.store.flush == store::Flush::async);
}

TEST_CASE("--set takes a list in any spelling, and a string with or without quotes") {
  for (const std::string list : {"a:1,[::1]:2", "a:1; [::1]:2;", R"(["a:1", '[::1]:2', "a:1"])"}) {
    CHECK(valid(set("broker.nameservers=" + list)).settings.broker.nameservers ==
          std::vector<Endpoint>{{"a", 1}, {"::1", 2}});
  }
  CHECK(valid(set("store.dir = 'a b'")).settings.broker.store.dir == "a b");
  CHECK(valid(set("store.dir=0x10 #=")).settings.broker.store.dir == "0x10 #=");
}

TEST_CASE("a duration may start with days") {
  for (const auto& [text, value] : std::map<std::string, Duration>{{"1d", 24h},
                                                                   {"1.5d", 36h},
                                                                   {"2d3h4ms", 51h + 4ms},
                                                                   {"365d", 8760h},
                                                                   {"8d1s", 192h + 1s}}) {
    CAPTURE(text);
    CHECK(parse_duration(text) == value);
    CHECK(parse_duration(duration_text(value)) == value);
  }
  for (const std::string text : {"d", ".d", "1dd", "1d1d", "1d2", "1d-1h", "-1d", "1h1d", "1day",
                                 "999999d", "99999999999999999999d"}) {
    CHECK_MESSAGE(!parse_duration(text), text);
  }
}

TEST_CASE("delay levels are a list in any spelling, of at most 64") {
  const std::vector<Duration> expected{50ms, 90s, 48h};
  for (const std::string list : {"['50ms', '1m30s', '2d']", "'50ms  90s 2d '", "'50ms, 90s,2d'"}) {
    CHECK(valid(toml("store.delay_levels = " + list)).settings.broker.store.delay_levels ==
          expected);
  }
  CHECK(valid(conf("messageDelayLevel=50ms 90s 2d")).settings.broker.store.delay_levels ==
        expected);

  std::string most = "store.delay_levels=";
  for (int level = 0; level < 64; ++level) most += "1s ";
  CHECK(valid(set(most)).settings.broker.store.delay_levels.size() == 64);
  CHECK(contains(error_of(set(most + "1s")), "there are 65 durations"));
}

TEST_CASE("a wrong key names the file, the line and the nearest key") {
  CHECK(error_of(toml("[store]\n\nflsh = 'sync'")) ==
        R"(r.toml:3: unknown key "store.flsh"; the nearest is store.flush)");
  for (const auto& [text, nearest] :
       std::map<std::string, std::string>{{"flush = 'sync'", "store.flush"},
                                          {"[broker]\nflush = 'sync'", "store.flush"},
                                          {"[stoer]\ndir = 'x'", "store.dir"},
                                          {"[Store]\nDir = 'x'", "store.dir"},
                                          {"[store]\nflushDiskType = 'SYNC_FLUSH'", "store.flush"},
                                          {"[broker]\nlissen = 'a:3'", "broker.listen"},
                                          {"[broker]\nnameserver = 'a:3'", "broker.nameservers"},
                                          {"[store]\nsegment-size = 1", "store.segment_size"},
                                          {"[acces]\nenabled = true", "access.enabled"}}) {
    CHECK_MESSAGE(error_of(toml(text)).ends_with("the nearest is " + nearest),
                  error_of(toml(text)));
  }
  CHECK(error_of(toml("[stoer]")).starts_with("r.toml:1: unknown key"));
  CHECK(error_of(toml("[store]\nz = 1\na = 1")).starts_with("r.toml:2:"));
  CHECK(error_of(set("store.flush")) == R"(--set: "store.flush" is not KEY=VALUE)");
}

TEST_CASE("a wrong value names the file, the line, the key and the cause") {
  for (const auto& [key, value, cause] : std::vector<std::array<std::string, 3>>{
           {"store.flush", "'often'", R"("often" is not async or sync)"},
           {"store.flush", "true", "wrong type; it takes async or sync"},
           {"store.segment_size", "'1GB'", "is not a size"},
           {"store.segment_size", "'2GiB'", "2GiB is not from 1MiB to 1GiB"},
           {"store.segment_size", "'99999999999TiB'", "is too large"},
           {"store.flush_interval", "500", "is not a duration"},
           {"store.flush_interval", "'0s'", "is not from 1ms to 1h"},
           {"store.flush_interval", "'inf'", "is too long"},
           {"store.delay_levels", "[]", "there are 0 durations, and not 1 to 64"},
           {"store.delay_levels", "'1s 5'", R"("5" is not a duration)"},
           {"store.delay_levels", "'1s 999us'", "999us is not from 1ms to 366d"},
           {"store.delay_levels", "['367d']", "367d is not from 1ms to 366d"},
           {"store.delete_hours", "[4, 24]", R"("24" is not a whole number from 0 to 23)"},
           {"store.clean_percent", "0", "from 1 to 100"},
           {"store.dir", "''", "is empty"},
           {"store.dir", R"("a\u0000b")", "control character"},
           {"runtime.cores", "-1", "from 0 to 256"},
           {"runtime.cores", "1.5", "wrong type"},
           {"broker.listen", "'127.0.0.1:2'", "port 2 is not from 3"},
           {"broker.listen", "10911", "is not HOST:PORT"},
           {"broker.advertise", "'0.0.0.0'", "clients cannot connect"},
           {"broker.name", "'../a'", "ASCII letters"},
           {"broker.nameservers", "['a:1', 2]", "wrong type"},
           {"broker.nameservers", "['a:0']", "has port 0"},
           {"broker.nameservers", "['[a%b]:1']", "the host must be"},
           {"replication.allow", "['10.0.0.0/33']", "the bits must be a number up to 32"},
           {"replication.allow", "['mq.example']", "the address must be in numbers"},
           {"replication.master", "'10.0.0.1'", "it has no port"},
           {"replication.etcd", "['10.0.0.1:2379']", "does not start with http://"},
           {"replication.etcd", "['http://a:2379/v3']", "the port must be a number"},
           {"broker.readable", "'yes'", "is not true or false"}}) {
    const std::string error = error_of(toml("# first\n" + key + " = " + value));
    CAPTURE(error);
    CHECK(error.starts_with("r.toml:2: " + key + ": "));
    CHECK(contains(error, cause));
  }
  CHECK(error_of(toml("[store]\nflush = sync")).starts_with("r.toml:2: not valid TOML"));
  CHECK(contains(error_of(load_file("broker.conf.bak", "brokerName=a")), "ends in .conf"));
}

TEST_CASE("a file that is missing, not text or too large is refused") {
  CHECK(error_of(load({.file = "/nowhere.toml"})) ==
        R"(cannot read "/nowhere.toml": No such file or directory)");
  CHECK(error_of(load({.file = "/"})) == R"(cannot read "/": Is a directory)");
  CHECK(contains(error_of(load({.file = "/dev/zero"})), "at most 256KiB"));
  CHECK(contains(error_of(conf(std::string("\xFF\xFE"
                                           "a\0=\0"
                                           "1\0",
                                           8))),
                 "save it as UTF-8"));
  CHECK(contains(error_of(conf("storePathRootDir=/caf\xE9")), "is not UTF-8"));
  std::string deep = "a";
  for (int i = 0; i < 4096; ++i) deep += ".a";
  CHECK(contains(error_of(toml(deep + " = 1")), "unknown key"));
  CHECK(contains(error_of(toml(deep + ".a = 1")), "more than 4096 dots"));
}

TEST_CASE("a byte order mark, CRLF and trailing blanks change nothing") {
  const auto as_saved = [](const std::string& text) {
    return "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", " \t\r\n"}});
  };
  const std::string ours = "[store]\nflush = 'sync'\n";
  const std::string theirs = "flushDiskType=SYNC_FLUSH\nbrokerName=b\nstorePathRootDir=/s\n";
  CHECK(values_of(toml(as_saved(ours))) == values_of(toml(ours)));
  CHECK(values_of(conf(as_saved(theirs))) == values_of(conf(theirs)));
}

TEST_CASE("direct writes need segments of whole blocks") {
  CHECK(valid(set("store.io=direct")).settings.broker.store.writes == store::Writes::direct);
  CHECK(valid(toml("store = { segment_size = 1048577 }")).warnings.empty());
  CHECK(contains(error_of(toml(R"(store = { io = "direct", segment_size = 1048577 })")),
                 "a multiple of 4096"));
}

constexpr const char* elected_toml = R"(broker.id = 1
  [replication]
  role = "elected"
  etcd = ["https://a:2379/", "https://[::1]:2379"]
  etcd_user = "mq"
  etcd_password = "hunter2"
)";

TEST_CASE("a file sets up a member of an elected group") {
  const broker::ReplicationOptions replication =
      valid(toml(elected_toml,
                 {"replication.allow=10.1.2.3/16, fd00::7", "replication.failover_timeout=5s",
                  "replication.etcd_prefix=/mq/", "replication.etcd_authority=/a",
                  "replication.etcd_certificate=/c", "replication.etcd_key=/k"}))
          .settings.broker.replication;
  CHECK(replication.role == broker::ReplicationRole::elected);
  CHECK(replication.allow ==
        std::vector{*Network::parse("10.1.0.0/16"), *Network::parse("fd00::7")});
  CHECK(replication.failover_timeout == 5s);
  const broker::EtcdOptions& etcd = replication.etcd;
  CHECK(etcd.endpoints == Strings{"https://a:2379", "https://[::1]:2379"});
  CHECK(Strings{etcd.prefix, etcd.user, etcd.password, etcd.authority, etcd.certificate,
                etcd.key} == Strings{"/mq/", "mq", "hunter2", "/a", "/c", "/k"});
}

TEST_CASE("settings that make no sense together are refused, where they were set") {
  const std::string elected = "broker.id=1 replication.role=elected replication.etcd=http://a:1 ";
  for (const auto& [assignments, error] : std::map<std::string, std::string>{
           {"replication.role=slave", R"(replication.role = "slave": a slave needs a broker.id)"},
           {elected + "broker.id=0", "each member of an elected group needs a broker.id"},
           {"broker.id=1", "--set: broker.id = 1: a master's id is 0"},
           {"broker.id=1 replication.role=sync_master", "a master's id is 0"},
           {"replication.role=sync_master replication.min_in_sync=1", "at least one slave"},
           {"broker.id=1 replication.role=slave", "needs broker.nameservers or replication.master"},
           {"broker.id=1 replication.role=slave replication.master=127.0.0.1:10912", "own"},
           {"replication.port=10911", "the replication port, 10911, is also the port for clients"},
           {"replication.port=10909", "is also the port of the VIP channel"},
           {"broker.listen=a:65535", "there is no port above it"},
           {elected + "replication.etcd=", "needs replication.etcd"},
           {elected + "replication.etcd_user=mq", "go together"},
           {elected + "replication.etcd_key=/k", "go together"},
           {elected + "replication.etcd_authority=/a", "each endpoint must be https://"}}) {
    const Strings overrides = absl::StrSplit(assignments, ' ', absl::SkipEmpty());
    const std::string found = error_of(load({.role = Role::broker, .overrides = overrides}));
    CHECK_MESSAGE(contains(found, error), found);
    CHECK(load({.role = Role::nameserver, .overrides = overrides}));
  }
  CHECK(contains(error_of(set("broker.listen=0.0.0.0:9875")), "is also the name server's"));
  CHECK(set("broker.listen=127.0.0.2:9875"));
}

TEST_CASE("a key that the replication role has no use for gets a warning") {
  const Configuration promoted =
      valid(conf("haMasterAddress=a:1", {"replication.etcd=http://a:1"}));
  CHECK(
      promoted.warnings ==
      Strings{
          R"(b.conf:1: haMasterAddress = "a:1" is not in effect: it is for a slave)",
          R"(--set: replication.etcd = ["http://a:1"] is not in effect: it is for the role "elected")"});
  CHECK(!promoted.settings.broker.replication.master);
}

TEST_CASE("etcd's password is in nothing that is shown") {
  const std::string shown = render_toml(valid(toml(elected_toml)));
  CHECK(contains(shown, "\n#etcd_password = \"(hidden)\""));
  CHECK(!contains(shown, "hunter2"));
  for (const auto& refused :
       {toml(elected_toml, {"replication.etcd_user="}),
        toml(elected_toml, {"replication.etcd_password=['hunter2']"}),
        toml("replication.etcd_password = 'a'hunter2"),
        toml("replication.etcd_password = falhunter2"),
        toml("replication.etcd_pasword = 'hunter2'"), set("replication.etcd_password:hunter2"),
        set("replication.etcd=http://mq:hunter2,2@a:1")}) {
    REQUIRE(!refused);
    CHECK_MESSAGE(!contains(refused.error().message, "hu"), refused.error().message);
  }
}

TEST_CASE("Ramjet's own retention keys take any percentage, and hours in any spelling") {
  CHECK(valid(set("store.refuse_percent=100")).settings.broker.store.retention.refuse_percent ==
        100);
  CHECK(valid(set("store.force_percent=1")).settings.broker.store.retention.force_percent == 1);
  CHECK(valid(set("store.max_size=2TiB")).settings.broker.store.retention.max_size == 2048_GiB);
  for (const std::string hours : {"[4, 16]", "['16', '04']", "'04;16'"}) {
    CHECK(valid(toml("store.delete_hours = " + hours)).settings.broker.store.retention.hours ==
          std::vector{4, 16});
  }
  CHECK(valid(conf("", {"store.delete_hours="})).settings.broker.store.retention.hours.empty());
}

TEST_CASE("only a lone broker with no name server takes those of NAMESRV_ADDR") {
  setenv("NAMESRV_ADDR", "a:1;b:2", 1);
  const auto count = [](Role role, Strings overrides) {
    return valid(load({.role = role, .overrides = std::move(overrides)}))
        .settings.broker.nameservers.size();
  };
  CHECK(count(Role::broker, {}) == 2);
  CHECK(count(Role::broker, {"broker.nameservers=c:3"}) == 1);
  CHECK(count(Role::serve, {}) == 0);
  unsetenv("NAMESRV_ADDR");
}

TEST_CASE("a review finds every fault, and still reads the keys that have none") {
  const auto places_of_faults = [](const Configuration& reviewed) {
    Strings places;
    for (const Error& fault : reviewed.faults) places.push_back(fault.message.substr(0, 8));
    std::ranges::sort(places);
    return places;
  };
  const Configuration theirs =
      review({.file = "b.conf",
              .contents = "brokerRole=SLAVE\nenableLmq=true\nlistenPort=x\nstorePathRootDir=/s\n"
                          "storePathCommitLog=/t\nforceVerifyPropCRC=true"});
  CHECK(places_of_faults(theirs) ==
        Strings{"b.conf:1", "b.conf:2", "b.conf:3", "b.conf:5", "b.conf:6"});
  CHECK(theirs.settings.broker.store.dir == "/s");

  const Configuration ours = review({.file = "r.toml",
                                     .overrides = {"a=1"},
                                     .contents = "[store]\nflsh = 1\nflush = 2\ndir = '/s'"});
  CHECK(places_of_faults(ours) == Strings{"--set: u", "r.toml:2", "r.toml:3"});
  CHECK(ours.settings.broker.store.dir == "/s");
}

}  // namespace
}  // namespace ramjet::config
