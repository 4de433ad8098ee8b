#include <doctest/doctest.h>
#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "tests/cli/site.h"

namespace ramjet::test {
namespace {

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

}  // namespace
}  // namespace ramjet::test
