// What clients and the operator see of damage to a running broker's files.

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>

#include "protocol/messages/query.h"
#include "tests/broker/peer.h"

namespace ramjet::test {
namespace {

using namespace protocol;
using namespace std::string_literals;
namespace fs = std::filesystem;

constexpr std::int64_t queue_offset_place = 20;
constexpr std::int64_t body_place = 88;

/// A stopped node with the messages "a" to "g" in one queue, three to a segment.
struct Victim {
  Victim() {
    start();
    peer->create_topic(1);
    peer->create_group();
    const std::string properties = properties_of({"KEYS", "all", "TAGS", "red"});
    for (char letter = 'a'; letter <= 'g'; ++letter) {
      places.push_back(
          peer->send(peer->message(std::string(300_KiB, letter), 0, properties)).log_offset);
    }
    node.stop();
  }

  void start() { peer.emplace(node.start()); }

  std::string segment_of(std::int64_t place) const {
    return fmt::format("{}/commitlog/{:020}", data, place - place % 1_MiB);
  }

  std::string name_of(std::int64_t place) const {
    return fmt::format("byte {} of {}", place % 1_MiB, segment_of(place));
  }

  static void overwrite(const std::string& path, std::int64_t position, const std::string& bytes) {
    REQUIRE((std::fstream(path).seekp(position) << bytes << std::flush).good());
  }

  void overwrite_log(std::int64_t place, const std::string& bytes) const {
    overwrite(segment_of(place), place % std::int64_t{1_MiB}, bytes);
  }

  /// As a consumer would: the letters that it gets, and then the remark that stops it, if any.
  std::string consume(std::int64_t offset, const std::string& filter) {
    std::string letters;
    for (int pulls = 0; pulls < 10; ++pulls) {
      PullRequest request = peer->from(offset, 0, filter);
      if (contains(filter, "=")) request.expression_type = "SQL92";
      Reply reply = peer->exchange(request);
      if (reply.code() == Code::pull_not_found) return letters;
      if (reply.code() == Code::system_error) {
        return fmt::format("{}, then {}", letters, reply.frame().header.remark);
      }
      const Pulled pulled(std::move(reply));
      for (const RecordView& record : pulled.records) letters += record.body.front();
      offset = pulled.fields.next_begin_offset;
    }
    return letters + ", and no end";
  }

  void check_consumers_stand_at(std::int64_t offset, const std::string& cause) {
    for (const std::string& filter : filters) {
      const std::string seen = consume(0, filter);
      INFO(filter, ": ", seen);
      CHECK(seen.starts_with("abcdefg"s.substr(0, offset) + ", then "));
      CHECK(contains(seen, cause));
    }
    node.process().wait_for_errors(cause);
  }

  QueryMessageRequest query() const {
    return {.topic = peer->topic, .key = "all", .max_count = 64, .end_time_ms = INT64_MAX};
  }

  const Strings filters{"*", "red", "TAGS = 'red'"};
  Node node{{{"store.segment_size", "1MiB"}, {"broker.max_pull_size", "4MiB"}}};
  const std::string data = node.directory / "data";
  std::optional<Peer> peer;
  std::vector<std::int64_t> places;
};

TEST_SUITE_BEGIN("heavy");

TEST_CASE_FIXTURE(Victim, "a record whose checksum fails is never served, and its place is told") {
  overwrite_log(places[2] + body_place, "?");
  start();
  check_consumers_stand_at(2, name_of(places[2]));
  CHECK(consume(3, "*") == "defg");
  node.stop();

  start();
  CHECK(peer->refuses(query(), Code::system_error, name_of(places[2])));
  node.process().wait_for_errors(name_of(places[2]));
  node.stop();

  start();
  CHECK(peer->exchange(ViewMessageRequest{places[1]}).code() == Code::success);
  CHECK(peer->refuses(ViewMessageRequest{places[2]}, Code::system_error, name_of(places[2])));
  node.process().wait_for_errors(name_of(places[2]));
}

TEST_CASE_FIXTURE(Victim,
                  "a record with another's queue offset is not served, and hides no other") {
  overwrite_log(places[2] + queue_offset_place + 7, "\x05");
  start();
  check_consumers_stand_at(2, name_of(places[2]));
  CHECK(peer->exchange(query()).frame().body.size() / 300_KiB == 6);
}

TEST_CASE_FIXTURE(Victim, "a search by time does not take zeros for 1970") {
  overwrite_log(places[3], std::string(512, '\0'));
  start();
  CHECK(peer->refuses(SearchOffsetRequest{.topic = peer->topic, .time_ms = 1}, Code::system_error,
                      name_of(places[3])));
  node.process().wait_for_errors(name_of(places[3]));
}

TEST_CASE_FIXTURE(Victim, "consumers get all that lies before a missing segment") {
  fs::remove(segment_of(places[3]));
  start();
  check_consumers_stand_at(3, segment_of(places[3]));
  CHECK(consume(6, "*") == "g");
}

TEST_CASE_FIXTURE(Victim, "a queue's file that goes wrong after it was first read is rebuilt") {
  start();
  REQUIRE(consume(0, "*") == "abcdefg");
  const std::string file = data + "/consumequeue/orders/0/00000000000000000000";
  for (const std::string& filter : filters) {
    // The fifth entry then points outside the log, into a record, and at too few bytes.
    for (const std::int64_t byte : {2, 6, 9}) {
      CAPTURE(byte);
      overwrite(file, std::int64_t{4} * 20 + byte, "\x01");
      CHECK(consume(0, filter) == "abcdefg");
    }
  }
  node.stop();
  CHECK(contains(node.process().errors(), "queue 0 of topic orders will be rebuilt"));
  CHECK_FALSE(contains(node.process().errors(), "the log is damaged"));
}

TEST_CASE_FIXTURE(Victim, "lost snapshots come back from the log, unless that is damaged too") {
  const auto remove_snapshots = [this] {
    for (const char* name : {"topics.json", "topics.json.bak"})
      fs::remove(data + "/config/" + name);
  };
  CHECK_FALSE(contains(node.process().errors(), "is missing"));
  remove_snapshots();
  start();
  CHECK(consume(0, "*") == "abcdefg");
  node.stop();
  CHECK(contains(node.process().errors(), "topics.json is missing"));

  remove_snapshots();
  overwrite_log(body_place, "?");
  node.launch();
  CHECK(node.process().wait_for_exit() == 1);
  CHECK(contains(node.process().errors(), name_of(0)));
}

TEST_SUITE_END();

}  // namespace
}  // namespace ramjet::test
