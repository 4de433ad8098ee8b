#include <doctest/doctest.h>

#include <ctime>
#include <filesystem>
#include <fstream>

#include "protocol/messages/admin.h"
#include "tests/broker/held.h"
#include "tests/support/eventually.h"
#include "tests/support/text.h"

namespace ramjet::test {
namespace {

using namespace protocol;

struct Tuned : Holder {
  void set(std::string lines) { call(UpdateConfigRequest{.body = std::move(lines)}); }
  bool has(const std::string& line) {
    return contains(call(GetConfigRequest{}).body, "\n" + line + "\n");
  }
  std::string file() { return node().directory / "data/ramjet/settings.json"; }
};

TEST_CASE_FIXTURE(Tuned, "settings change at once, under either name, on every core") {
  Peer other = on_topic(topic);
  set("maxMessageSize=1024\nbroker.auto_create_topics=false\nbrokerPermission=2\n");

  const std::string body(2000, 'x');
  CHECK(refuses(message(body), Code::message_illegal));
  CHECK(other.refuses(other.message(body), Code::message_illegal));
  CHECK(other.refuses(other.from(0), Code::no_permission));
  CHECK(route_of(node(), topic).queues.at(0).permission == permission::write);
  other.topic = "fresh";
  CHECK(other.refuses(other.message("m"), Code::topic_not_exist));
  CHECK(has("broker.max_message_size=1KiB"));
  CHECK(has("autoCreateTopicEnable=false"));

  set("autoCreateTopicEnable=true\ndefaultTopicQueueNums=2\n");
  other.send(other.message("m"));
  CHECK(topic_config("fresh").write_queues == 2);
}

TEST_CASE_FIXTURE(Tuned, "a change with any bad line changes nothing") {
  for (const auto& [line, code] : {std::pair("storePathRootDir=/tmp", Code::no_permission),
                                   {"store.dir=/tmp", Code::no_permission},
                                   {"replication.etcd_password=x", Code::no_permission},
                                   {"orderMessageEnable=true", Code::no_permission},
                                   {"store.clean_percent=0", Code::invalid_parameter},
                                   {"brokerPermission=rw", Code::invalid_parameter}}) {
    CHECK(refuses(UpdateConfigRequest{.body = std::string("fileReservedTime=1\n") + line}, code));
  }
  CHECK(refuses(UpdateConfigRequest{}, Code::invalid_parameter));
  CHECK(has("fileReservedTime=72"));
  CHECK_FALSE(std::filesystem::exists(file()));
}

TEST_CASE_FIXTURE(Tuned,
                  "a change outlasts a crash, and gives way for good to a new configuration") {
  set("fileReservedTime=24\ndeleteWhen=04;05\n");
  set("fileReservedTime=12\n");
  restart(Stop::by_kill);
  CHECK(has("store.retention=12h"));

  node().settings["store.retention"] = "48h";
  restart(Stop::cleanly);
  CHECK(has("store.retention=48h"));
  node().settings.erase("store.retention");
  restart(Stop::cleanly);
  CHECK(has("store.retention=72h"));
  CHECK(has("store.delete_hours=4,5"));
}

TEST_CASE_FIXTURE(Tuned, "saved settings that cannot be used stop start-up, with the way out") {
  node().stop();
  for (const auto& [text, cause] :
       {std::pair("{", "settings.json"),
        {R"({"format":2})", "later Ramjet"},
        {R"({"format":1,"settings":{"store.dir":{"value":"/x"}}})", "not such a key"}}) {
    std::ofstream(file()) << text;
    node().launch();
    CHECK(node().process().wait_for_exit() == 1);
    CHECK(contains(node().process().errors(), cause));
    CHECK(contains(node().process().errors(), "remove " + file()));
  }
}

TEST_CASE("a shorter retention takes effect, and a request to clean waives the hours") {
  const std::time_t time = std::time(nullptr);
  std::tm local{};
  localtime_r(&time, &local);
  Holder peer({{"store.segment_size", "1MiB"},
               {"store.clean_interval", "5ms"},
               {"store.clean_percent", "100"},
               {"store.delete_hours", std::to_string((local.tm_hour + 12) % 24)}});
  const std::string body(400'000, 'x');
  for (int i = 0; i < 6; ++i) peer.send(peer.message(body));
  const auto start = [&] { return peer.call(GetMinOffsetRequest{peer.topic, 0}).offset; };

  peer.call(UpdateConfigRequest{.body = "store.retention=0"});
  CHECK(start() == 0);
  peer.call(ExpireLogRequest{});
  CHECK(eventually([&] { return start() == 4; }));
}

}  // namespace
}  // namespace ramjet::test
