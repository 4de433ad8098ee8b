// RocketMQ's own configuration files, as Ramjet reads them.

#include <doctest/doctest.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "config/java_properties.h"
#include "tests/config/loading.h"
#include "tests/support/samples.h"
#include "tests/support/text.h"

namespace ramjet::config {
namespace {

using test::contains;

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

TEST_CASE("quotes or a comment never become part of the store's path, and an empty file warns") {
  for (const std::string value :
       {"\"/srv\"", "'/srv'", "/srv # big disk", "\u00a0/srv", "/srv\u3000"}) {
    CHECK(contains(error_of(conf("storePathRootDir=" + value)), "would be part of the value"));
  }
  CHECK(valid(conf("storePathRootDir=/srv/#1's")).settings.broker.store.dir == "/srv/#1's");
  CHECK(valid(conf("# nothing\n")).warnings.size() == 1);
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

TEST_CASE("each key that broker.conf has in vain gets one warning, without its value") {
  CHECK(valid(conf("brokerIP2=a\nbrokerIP2=b\nsecretKey=hunter2\nflushDiskTyp=SYNC_FLUSH"))
            .warnings == Strings{R"(b.conf:2: "brokerIP2" is ignored)",
                                 R"(b.conf:3: "secretKey" is ignored)",
                                 R"(b.conf:4: "flushDiskTyp" is ignored; is it flushDiskType?)"});
}

TEST_CASE("a key that bears on stored data is silent at RocketMQ's default, and otherwise named") {
  CHECK(valid(conf("maxIndexNum=20000000\ntimerWheelEnable=TRUE")).warnings.empty());
  CHECK(valid(conf("enableConsumeQueueExt=true")).warnings ==
        Strings{"b.conf:1: enableConsumeQueueExt is not in effect: Ramjet filters without "
                "consumequeue_ext/"});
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

}  // namespace
}  // namespace ramjet::config
