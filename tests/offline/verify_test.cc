// `ramjet store verify` and `inspect`, and the stores that `repair` has nothing to do for.

#include <doctest/doctest.h>

#include <filesystem>

#include "store/checkpoint.h"
#include "store/layout.h"
#include "tests/offline/specimen.h"
#include "tests/support/text.h"

namespace ramjet::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("the commands refuse a store in use and a directory that is no store") {
  Specimen store;
  const ScratchDirectory other;
  write_file(other / "notes.txt", "mine");
  for (const Strings& words :
       {Strings{"verify"}, {"inspect"}, {"repair"}, {"repair", "--yes"}, {"hand-back"}}) {
    CAPTURE(words.front());
    const Finished locked = store.run(words.front(), {words.begin() + 1, words.end()});
    CHECK(locked.status == 6);
    CHECK(contains(locked.errors, "is locked"));

    for (const std::string& path : {other.path(), other / "notes.txt", other / "absent"}) {
      Launch launch{.arguments = {"store", words.front(), path}};
      launch.arguments.insert(launch.arguments.end(), words.begin() + 1, words.end());
      const Finished refused = run_program(launch);
      CHECK(refused.status == 2);
      CHECK(contains(refused.errors, path));
    }
    CHECK(contains(run_program({.arguments = {"store", words.front(), "--help"}}).output,
                   ":\n  ramjet store " + words.front()));
  }
  CHECK(!fs::exists(store.path("checkpoint")));
  CHECK(std::distance(fs::directory_iterator(other.path()), {}) == 1);
}

TEST_CASE("a sound store is verified and inspected without a change") {
  Specimen store(60);
  std::string owner = "ramjet";
  SUBCASE("Ramjet's") {}
  SUBCASE("RocketMQ's") {
    store.give_to_rocketmq();
    owner = "rocketmq";
  }
  fs::remove(store.path("lock"));
  const auto before = store.snapshot();

  const Finished verified = store.run("verify", {"--json"});
  CHECK(verified.status == 0);
  CHECK(contains(verified.errors, "checking the log"));
  CHECK(member(verified.output, "findings") == R"({"by_hand":0,"repair":0,"start":0})");
  CHECK(number(verified.output, "records") >= 60);
  CHECK(contains(store.run("repair").output, "Nothing to repair."));

  const std::string overview = store.run("inspect", {"--json", "--topic", "orders"}).output;
  const std::string summary = lines_of_kind(overview, "summary").at(0);
  CHECK(member(summary, "owner") == in_quotes(owner));
  CHECK(member(summary, "stopped_cleanly") == "true");
  CHECK(number(summary, "segment_size") == Specimen::segment_bytes);
  CHECK(number(summary, "log_end") == number(verified.output, "log_end"));
  CHECK(number(summary, "oldest_time_ms") <= number(summary, "newest_time_ms"));
  CHECK(lines_of_kind(overview, "queue").at(1) ==
        R"({"kind":"queue","topic":"orders","queue":1,"min_offset":0,"max_offset":30})");

  const Strings entries = lines_of_kind(
      store.run("inspect", {"--json", "--topic=orders", "--queue=1", "--from=15", "--limit=3"})
          .output,
      "entry");
  REQUIRE(entries.size() == 3);
  CHECK(number(entries[2], "offset") == 17);
  CHECK(number(entries[2], "log_offset") == store.place(35));

  CHECK(store.run("inspect", {"--topic=other"}).status == 4);
  CHECK(store.run("inspect", {"--queue=0"}).status == 2);
  CHECK(contains(store.run("inspect", {"--topic=orders", "--queue=0", "--from=30"}).errors,
                 "only offsets 0 to 29"));
  CHECK(contains(store.run("inspect", {"--offset=1"}).errors, "no record starts at byte 1 of"));
  CHECK((store.snapshot() == before));
}

TEST_CASE("inspect shows a record, damaged or not, and no control character of it") {
  Specimen store;
  store.send("red \x1b[31m \xff", properties_of({"note", "bell \a"}));
  store.node.crash();
  const std::string offset = "--offset=" + std::to_string(store.place(0));

  const Finished shown = store.run("inspect", {offset});
  CHECK(shown.status == 0);
  CHECK(contains(shown.output, R"(red \x1b[31m \xff)"));
  CHECK(contains(shown.output, R"(note=bell \x07)"));
  const std::string overview = store.run("inspect", {"--topic=orders"}).output;
  CHECK(contains(overview, "Ramjet's, not stopped cleanly"));
  CHECK(contains(overview, "orders  0      0           1\n"));

  store.flip(store.place(0) + body_field);
  const Finished flawed = store.run("inspect", {offset, "--json"});
  CHECK(flawed.status == 5);
  CHECK(contains(member(flawed.output, "flaw"), "checksum"));
  CHECK(member(flawed.output, "topic") == in_quotes("orders"));
}

TEST_CASE("a torn tail needs no repair") {
  Specimen store(4);
  const std::int64_t end = number(store.run("verify", {"--json"}).output, "log_end");
  store.overwrite(end, store.log_bytes(store.place(0), store.place(0) + body_field) + "torn");
  write_file(store.path("abort"), "");

  const std::string tail = store.only_finding("torn_tail", 0);
  CHECK(number(tail, "log_offset") == end);
  CHECK(number(tail, "length") == body_field + 4);
  const auto before = store.snapshot();
  CHECK(contains(store.run("repair", {"--yes"}).output, "Nothing to repair."));
  CHECK((store.snapshot() == before));
  store.check_serves_all_but({});
}

TEST_CASE("what verify leaves to a start, a start mends") {
  Specimen store(60);
  const std::string queue_file = store.path("consumequeue/orders/1/" + store::file_name_at(320));
  std::string kind = "queue";
  std::string file = queue_file;
  SUBCASE("a wrong entry") {
    std::string entries = contents_of(queue_file);
    entries[3 * 20 + 7] ^= 1;
    write_file(queue_file, entries);
    CHECK(number(store.only_finding(kind, 0), "first_offset") == 19);
    CHECK(number(store.only_finding(kind, 0), "last_offset") == 19);
  }
  SUBCASE("a missing file of a queue") { fs::remove(queue_file); }
  SUBCASE("a damaged checkpoint") {
    kind = "state_file";
    file = store.path("ramjet/checkpoint");
    write_file(file, noise(100));
  }
  SUBCASE("a damaged and overlong mark of what is synced") {
    kind = "state_file";
    file = store.path("ramjet/synced");
    write_file(file, noise(100));
  }
  SUBCASE("a damaged mark of what is confirmed") {
    kind = "state_file";
    file = store.path("ramjet/confirmed");
    write_file(file, noise(12));
  }
  SUBCASE("a JSON file with a good copy") {
    kind = "state_file";
    file = store.path("config/topics.json");
    fs::rename(file, file + ".bak");
    write_file(file, "{\"topicConfigTable\":\x1b[");
    CHECK(!contains(store.run("verify").output, "\x1b"));
  }
  const std::string finding = store.only_finding(kind, 0);
  CHECK(member(finding, "file") == in_quotes(file));
  CHECK(member(finding, "remedy") == in_quotes("start"));
  store.check_serves_all_but({});
}

TEST_CASE("bytes after a mark are no fault, as a start ignores them") {
  const Specimen store(1);
  for (const char* name : {"ramjet/synced", "ramjet/confirmed"}) {
    write_file(store.path(name), store::encode_mark(store.place(0)) + "left over");
  }
  CHECK(contains(store.run("verify").output, "The store is sound."));
}

TEST_CASE("a mark that a start cannot read is left to the user") {
  Specimen store(1);
  const std::string file = store.path("ramjet/synced");
  fs::remove(file);
  fs::create_symlink(file, file);
  CHECK(member(store.only_finding("state_file", 5), "remedy") == in_quotes("by_hand"));
  store.node.launch();
  CHECK(store.node.process().wait_for_exit() != 0);
}

TEST_CASE("a state file with no good copy is left to the user") {
  const Specimen store(1);
  std::string file = store.path("config/consumerOffset.json");
  SUBCASE("the consumers' offsets") {}
  SUBCASE("RocketMQ's place in the delay levels") { file = store.path("config/delayOffset.json"); }
  write_file(file, "{");
  fs::remove(file + ".bak");
  CHECK(member(store.only_finding("state_file", 5), "remedy") == in_quotes("by_hand"));
  CHECK(store.run("repair", {"--yes"}).status == 5);
}

TEST_CASE("a deleted topic's records are no fault, even if it is made again") {
  Specimen store;
  for (int i = 0; i < 4; ++i) store.send("old");
  store.peer().call(protocol::DeleteTopicRequest{"orders"});
  SUBCASE("deleted") {}
  SUBCASE("made again") {
    store.peer().create_topic(2);
    store.send("new");
  }
  store.node.stop();
  CHECK(contains(store.run("verify").output, "The store is sound."));
}

}  // namespace
}  // namespace ramjet::test
