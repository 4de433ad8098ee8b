#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

#include "config/java_properties.h"
#include "config/quantity.h"
#include "config/render.h"
#include "tests/support/machine.h"
#include "tests/support/samples.h"
#include "tests/support/text.h"

namespace ramjet::config {
namespace {

using test::contains;
using test::contents_of;
using Strings = std::vector<std::string>;

/// Loads a file of this name and text. Messages come back without its directory.
Result<Configuration> load_file(const std::string& name, const std::string& text,
                                Strings overrides = {}, Role role = Role::serve) {
  static const test::ScratchDirectory scratch;
  std::ofstream(scratch / name, std::ios::binary) << text;
  auto loaded = load({role, scratch / name, std::move(overrides)});
  const auto shorten = [](std::string& message) {
    absl::StrReplaceAll({{scratch / "", ""}}, &message);
  };
  if (!loaded) {
    shorten(loaded.error().message);
  } else {
    for (std::string& warning : loaded->warnings) shorten(warning);
  }
  return loaded;
}

Result<Configuration> toml(const std::string& text, Strings overrides = {}) {
  return load_file("r.toml", text, std::move(overrides));
}
Result<Configuration> conf(std::string_view text, Strings overrides = {}) {
  return load_file("b.conf", std::string(text), std::move(overrides));
}
Result<Configuration> set(const std::string& assignment) {
  return load({.overrides = {assignment}});
}

Configuration valid(Result<Configuration> loaded) {
  if (!loaded) FAIL(loaded.error().message);
  return std::move(*loaded);
}

std::string error_of(const Result<Configuration>& loaded) {
  return loaded ? "(accepted)" : loaded.error().message;
}

/// Every value in effect, as text.
std::string values_of(const Result<Configuration>& loaded) {
  return render_toml({.settings = valid(loaded).settings});
}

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

TEST_CASE("broker.conf may have any separator, and comments in any encoding and any style") {
  const std::string clean = values_of(conf("flushDiskType=SYNC_FLUSH"));
  for (const std::string text :
       {"flushDiskType : SYNC_FLUSH", "\tflushDiskType SYNC_FLUSH\r",
        "#刷盘方式\nflushDiskType=SYNC_FLUSH",
        "#\xCB\xA2\xC5\xCC\xD5\x5C\nflushDiskType=SYNC_FLUSH",  // GBK, ending in a backslash.
        "flushDiskType=SYNC_FLUSH\n//brokerName=a\n;aclEnable=true\n＃listenPort=7\n"
        "\u3000#storePathRootDir=/old"}) {
    CAPTURE(text);
    CHECK(values_of(conf(text)) == clean);
    CHECK(valid(conf(text)).warnings.empty());
  }
}

TEST_CASE("a line that RocketMQ reads otherwise than it looks gets a warning") {
  CHECK(
      valid(conf("storepathrootdir=/s\nsecretKey＝hunter2\nflushDiskType：SYNC_FLUSH")).warnings ==
      Strings{
          R"(b.conf:1: "storepathrootdir" is read as storePathRootDir, though RocketMQ ignores that spelling)",
          R"(b.conf:2: "secretKey" is ignored: a full-width = or : follows it)",
          R"(b.conf:3: "flushDiskType" is ignored: a full-width = or : follows it)"});
}

TEST_CASE("RocketMQ's Prometheus exporter keeps its address, and gets no console") {
  const auto http_of = [](std::string_view text) {
    const Http http = valid(conf(text)).settings.http;
    return http.listen.value_or(Endpoint()).text() + (http.console ? " with a console" : "");
  };
  CHECK(http_of("metricsExporterType=PROM") == "0.0.0.0:5557");
  CHECK(http_of("metricsPromExporterPort=9\nmetricsExporterType=PROM\nbrokerIP1=::2") == "[::2]:9");
  CHECK(http_of("metricsPromExporterHost=10.0.0.1") == "127.0.0.1:5557 with a console");
  CHECK(contains(valid(conf("metricsExporterType=LOG")).warnings.at(0), "only Prometheus's"));
  CHECK(
      contains(error_of(conf("metricsExporterType=PROM\nmetricsPromExporterPort=x")), "b.conf:1"));
  CHECK(valid(load({.role = Role::nameserver})).settings.http.listen.value().port == 5558);
}

TEST_CASE("direct writes need segments of whole blocks") {
  CHECK(valid(set("store.io=direct")).settings.broker.store.writes == store::Writes::direct);
  CHECK(valid(toml("store = { segment_size = 1048577 }")).warnings.empty());
  CHECK(contains(error_of(toml(R"(store = { io = "direct", segment_size = 1048577 })")),
                 "a multiple of 4096"));
}

TEST_CASE("broker.conf sets up a master or a slave, and a sync master always waits for one") {
  const Configuration loaded = valid(conf(test::slave_conf));
  const broker::Options& slave = loaded.settings.broker;
  CHECK(loaded.warnings.empty());
  CHECK(slave.id == 2);
  CHECK(slave.replication.role == broker::ReplicationRole::slave);
  CHECK(slave.replication_port() == 20000);
  CHECK(slave.replication.master == Endpoint{"10.0.0.1", 10912});
  CHECK(slave.replication.min_in_sync == 3);
  CHECK(slave.replication.timeout == 750ms);

  const broker::Options master =
      valid(conf("brokerRole=SYNC_MASTER\ninSyncReplicas=1\nlistenPort=7")).settings.broker;
  CHECK(master.replication.role == broker::ReplicationRole::sync_master);
  CHECK(master.replication.min_in_sync == 2);
  CHECK(master.replication_port() == 8);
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

TEST_CASE("broker.conf sets the options, in RocketMQ's units") {
  const Configuration loaded = valid(conf(test::basic_conf));
  CHECK(loaded.warnings.empty());
  CHECK(values_of(loaded) ==
        values_of(
            load({.overrides = {
                      "broker.advertise=10.0.0.5:20911", "broker.listen=[::1]:20911",
                      "broker.cluster=east.1", "broker.name=b", "broker.nameservers=a:1,b:2",
                      "broker.writable=false", "store.flush=sync", "store.flush_interval=250ms",
                      "store.segment_size=1MiB", "store.dir=/srv/mq", "broker.max_timer_delay=3d",
                      "broker.trace_topic=false", "store.delete_hours=4"}})));
}

TEST_CASE("broker.conf switches and tunes each kind of message") {
  const Configuration loaded = valid(conf(test::features_conf));
  const broker::Options& broker = loaded.settings.broker;
  CHECK(loaded.warnings.empty());
  CHECK(broker.max_timer_delay == 60s);
  CHECK(broker.rocketmq_timer_precision == 200ms);
  CHECK(!broker.recall);
  CHECK(!broker.transactions);
  CHECK(broker.transaction_timeout == 100ms);
  CHECK(broker.transaction_check_interval == 200ms);
  CHECK(broker.transaction_check_limit == 3);
  CHECK(!broker.sql_filters);
  CHECK(!broker.server_side_reset);
  CHECK(broker.trace_topic);
  CHECK(!broker.store_replies);
  CHECK(!broker.store.key_index);
  CHECK(valid(conf("rejectTransactionMessage=false")).settings.broker.transactions);
}

TEST_CASE("broker.conf sets retention, and its ratios are clamped as RocketMQ clamps them") {
  const store::Options store = valid(conf(test::retention_conf)).settings.broker.store;
  CHECK(store.retention.age == 48h);
  CHECK(store.retention.hours == std::vector{4, 9, 16});
  CHECK(!store.retention.force);
  CHECK(store.retention.interval == 250ms);
  CHECK(store.queue_file_size == 300'000);

  const auto ratios = [](int percent) {
    const store::RetentionOptions retention =
        valid(conf(fmt::format("diskMaxUsedSpaceRatio={0}\ndiskSpaceCleanForciblyRatio={0}"
                               "\ndiskSpaceWarningLevelRatio={0}",
                               percent)))
            .settings.broker.store.retention;
    return std::array{retention.clean_percent, retention.force_percent, retention.refuse_percent};
  };
  CHECK(ratios(0) == std::array{10, 30, 35});
  CHECK(ratios(50) == std::array{50, 50, 50});
  CHECK(ratios(120) == std::array{95, 85, 90});
  CHECK(valid(conf("fileReservedTime=2147483647")).settings.broker.store.retention.age == 876'000h);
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

TEST_CASE("what a RocketMQ file leaves out gets RocketMQ's default") {
  setenv("HOME", "/home/mq", 1);
  char host[256] = {};
  gethostname(host, sizeof host);
  const broker::Options broker = valid(conf("")).settings.broker;
  CHECK(broker.listen == Endpoint{"0.0.0.0", 10911});
  CHECK(broker.name == host);
  CHECK(broker.store.dir == "/home/mq/store");
  CHECK(broker.max_timer_delay == 72h);
  CHECK(broker.transaction_check_interval == 30s);
  CHECK(!broker.trace_topic);
  CHECK_MESSAGE((broker.sql_filters && broker.recall), "unlike RocketMQ");

  const Settings settings =
      valid(load_file("n.properties", "listenPort=19876", {}, Role::nameserver)).settings;
  CHECK(settings.nameserver.listen == Endpoint{"0.0.0.0", 19876});
  CHECK(settings.nameserver.kv_file == "/home/mq/namesrv/kvConfig.json");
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

TEST_CASE("each key that broker.conf has in vain gets one warning, without its value") {
  CHECK(valid(conf("brokerIP2=a\nbrokerIP2=b\nsecretKey=hunter2\nflushDiskTyp=SYNC_FLUSH"))
            .warnings == Strings{R"(b.conf:2: "brokerIP2" is ignored)",
                                 R"(b.conf:3: "secretKey" is ignored)",
                                 R"(b.conf:4: "flushDiskTyp" is ignored; is it flushDiskType?)"});
}

TEST_CASE("a broker.conf key that is not safe to ignore stops start-up") {
  for (const std::string line :
       {"enableDLegerCommitLog=true", "enableControllerMode=true", "storeType=defaultRocksDB",
        "storePathCommitLog=/elsewhere", "enablelmq: TRUE", "\u00a0enableLmq=true",
        "messageStorePlugIn=a.TieredMessageStore"}) {
    const std::string error = error_of(conf("brokerName=b\n" + line));
    CAPTURE(line);
    CHECK(error.starts_with("b.conf:2: "));
    CHECK(contains(error, "is not safe to ignore"));
  }
  CHECK(error_of(conf("flushDiskType=SYNC")) ==
        R"(b.conf:1: flushDiskType: "SYNC" is not ASYNC_FLUSH or SYNC_FLUSH)");
  CHECK(contains(error_of(conf("[access]\nenabled = true")), "belongs in a .toml file"));
  CHECK(contains(error_of(conf("store.flush=sync")), "belongs in a .toml file"));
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

TEST_CASE("a key that bears on stored data is silent at RocketMQ's default, and otherwise named") {
  CHECK(valid(conf("maxIndexNum=20000000\ntimerWheelEnable=TRUE")).warnings.empty());
  CHECK(valid(conf("enableConsumeQueueExt=true")).warnings ==
        Strings{"b.conf:1: enableConsumeQueueExt is not in effect: Ramjet filters without "
                "consumequeue_ext/"});
}

TEST_CASE("an import has just what differs from the defaults, and the names of ignored keys") {
  const auto loaded = conf(
      "brokerName=b\nbrokerClusterName=DefaultCluster\nsecretKey=hunter2\n"
      "storePathRootDir=/s\ntimerMaxDelaySec=31622400\nmaxIndexNum=7");
  CHECK(render_changes(valid(loaded)) == R"([broker]
listen = "0.0.0.0:10911"                # RocketMQ's default
name = "b"
trace_topic = false                     # RocketMQ's default

[store]
dir = "/s"
delete_hours = [4]                      # RocketMQ's default

# Left out, because Ramjet ignores them:
#   "secretKey"
#   "maxIndexNum"
)");
  for (const auto text :
       {test::basic_conf, test::features_conf, test::retention_conf, test::slave_conf}) {
    CHECK(values_of(toml(render_changes(valid(conf(text))))) == values_of(conf(text)));
  }
  const auto names = load_file("n.properties", "kvConfigPath=/kv", {}, Role::nameserver);
  CHECK(values_of(load_file("n.toml", render_changes(valid(names)), {}, Role::nameserver)) ==
        values_of(names));
}

TEST_CASE("quotes or a comment never become part of the store's path, and an empty file warns") {
  for (const std::string value :
       {"\"/srv\"", "'/srv'", "/srv # big disk", "\u00a0/srv", "/srv\u3000"}) {
    CHECK(contains(error_of(conf("storePathRootDir=" + value)), "would be part of the value"));
  }
  CHECK(valid(conf("storePathRootDir=/srv/#1's")).settings.broker.store.dir == "/srv/#1's");
  CHECK(valid(conf("# nothing\n")).warnings.size() == 1);
}

TEST_CASE("properties are read as Java reads them") {
  const auto parsed = parse_java_properties(test::odd_properties, "p");
  REQUIRE(parsed);
  Strings found;
  for (const auto& [name, value, line] : *parsed)
    found.push_back(fmt::format("{}|{}|{}", line, name, value));
  CHECK(found == Strings{"4|a|1", "5|b|2 = 3", "6|c|4", "7|d|", "8|e =f|\\", "9|g|one,#two",
                         "11|h|é😀:\tx", "12|i|end"});
  CHECK(error_of(conf("\nstorePathRootDir=C:\\users")).starts_with("b.conf:2: a \\u escape"));
}

TEST_CASE("damage to a file is refused, or gives settings that config show writes back exactly") {
  std::mt19937 random(1);
  const std::string ours =
      values_of(load({.overrides = {"store.dir=é \"q\" \\", "broker.nameservers=a:1,[::1]:2",
                                    "broker.advertise=h"}}));
  const std::string theirs =
      "brokerIP1=::1\nlistenPort=7\nstorePathRootDir=/a\\u00e9\\\n b\nnamesrvAddr=a:1;b:2\n";
  int accepted = 0;
  for (int round = 0; round < 400; ++round) {
    std::string text = round % 2 == 0 ? ours : theirs;
    text[random() % text.size()] = static_cast<char>(random());
    CAPTURE(text);
    const auto loaded = round % 2 == 0 ? toml(text) : conf(text);
    if (!loaded) continue;
    ++accepted;
    const auto again = toml(render_toml(*loaded));
    CHECK(values_of(again) == values_of(loaded));
    CHECK(valid(again).settings.broker.store.dir == loaded->settings.broker.store.dir);
  }
  CHECK(accepted > 40);
}

TEST_CASE("the sample's keys, switched on, give the defaults") {
  const std::string sample = render_sample();
  const auto switched_on = toml(absl::StrReplaceAll(sample, {{"\n# ", "\n# "}, {"\n#", "\n"}}));
  CHECK(valid(switched_on).origins.contains("store.flush"));
  CHECK(values_of(switched_on) == values_of(load({})));
  CHECK(values_of(toml(sample)) == values_of(load({})));
}

TEST_CASE("the sample and the reference page match the table of keys") {
  const std::string page = contents_of(RAMJET_SOURCE_DIR "/docs/configuration.md");
  const std::string_view marker = " -->\n\n";
  REQUIRE(contains(page, marker));
  const std::map<std::string, std::string> expected{
      {"config/ramjet.toml", render_sample()},
      {"docs/configuration.md",
       page.substr(0, page.find(marker) + marker.size()) + render_reference()}};
  for (const auto& file : expected) {
    const std::string path = RAMJET_SOURCE_DIR "/" + file.first;
    if (std::getenv("RAMJET_REGENERATE") != nullptr) std::ofstream(path) << file.second;
    const bool fresh = contents_of(path) == file.second;
    CHECK_MESSAGE(fresh, file.first,
                  " is stale. Run: RAMJET_REGENERATE=1 ./dev test -R '^config$'");
  }
}

}  // namespace
}  // namespace ramjet::config
