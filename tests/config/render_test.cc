#include "config/render.h"

#include <absl/strings/str_replace.h>
#include <doctest/doctest.h>

#include <cstdlib>
#include <map>
#include <random>

#include "tests/config/loading.h"
#include "tests/support/samples.h"
#include "tests/support/text.h"

namespace ramjet::config {
namespace {

using test::contains;
using test::contents_of;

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
    if (std::getenv("RAMJET_REGENERATE") != nullptr) test::write_file(path, file.second);
    const bool fresh = contents_of(path) == file.second;
    CHECK_MESSAGE(fresh, file.first,
                  " is stale. Run: RAMJET_REGENERATE=1 ./dev test -R '^config$'");
  }
}

}  // namespace
}  // namespace ramjet::config
