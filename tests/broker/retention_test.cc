#include <doctest/doctest.h>
#include <sched.h>
#include <sys/mount.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "broker/retention/policy.h"
#include "protocol/messages/query.h"
#include "tests/broker/peer.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;
namespace fs = std::filesystem;

/// A node with small segments, whose messages carry their own offsets.
struct Filling {
  void start() { peer.emplace(node.start()); }

  void start_afresh() {
    start();
    peer->create_topic(1);
    peer->create_group();
  }

  static std::string body_at(std::int64_t offset) { return noise(100_KiB, offset + 1); }

  /// Yields the refusal's remark, or nothing.
  std::string try_send() {
    const std::string key = properties_of({"KEYS", std::to_string(sent)});
    const Reply reply = peer->exchange(peer->message(body_at(sent), 0, key));
    if (reply.code() == Code::service_not_available)
      return std::string(reply.frame().header.remark);
    REQUIRE(Receipt(reply).queue_offset == sent++);
    return "";
  }

  void send(int count) {
    for (int i = 0; i < count; ++i) REQUIRE(try_send() == "");
  }

  std::string send_until_refused() {
    std::string remark;
    while (remark.empty()) remark = try_send();
    return remark;
  }

  bool sends_resume() {
    return eventually([&] { return try_send().empty(); });
  }

  std::int64_t min_offset() { return peer->call(GetMinOffsetRequest{peer->topic}).offset; }

  Code query(std::int64_t offset) {
    const QueryMessageRequest request{.topic = peer->topic,
                                      .key = std::to_string(offset),
                                      .max_count = 1,
                                      .end_time_ms = INT64_MAX};
    return peer->exchange(request).code();
  }

  void check_all_from(std::int64_t offset) {
    CHECK(min_offset() == offset);
    CHECK(peer->max_offset() == sent);
    while (offset < sent) {
      const Strings bodies = peer->pull(peer->from(offset)).bodies();
      REQUIRE(!bodies.empty());
      for (const std::string& body : bodies) REQUIRE((body == body_at(offset++)));
    }
  }

  /// Its report counts the held messages.
  std::string hand_back() const {
    return run_program({.arguments = {"store", "hand-back", data, "--json"}}).output;
  }

  std::ptrdiff_t segments() const {
    return std::distance(fs::directory_iterator(data + "/commitlog"), {});
  }

  Node node{{{"store.segment_size", "1MiB"},
             {"store.clean_interval", "50ms"},
             {"broker.offset_save_interval", "20ms"}}};
  std::string data = node.directory / "data";
  std::optional<Peer> peer;
  std::int64_t sent = 0;
};

/// The store gets a file system of its own, which only this process and its children see.
struct SmallDisk : Filling {
  ~SmallDisk() { umount2(data.c_str(), MNT_DETACH); }

  bool mount_disk() {
    fs::create_directory(data);
    const bool is_mounted = unshare(CLONE_NEWNS) == 0 &&
                            mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                            mount("small", data.c_str(), "tmpfs", 0, "size=16m") == 0;
    if (!is_mounted) MESSAGE("SKIPPED: mounting a small disk takes root");
    return is_mounted;
  }

  /// As another program would.
  void fill_disk() const {
    std::ofstream ballast(data + "/ballast", std::ios::app);
    while (ballast << std::string(4_KiB, 'x') << std::flush) {
    }
  }
};

TEST_SUITE_BEGIN("heavy");

TEST_CASE("expired segments wait for their hour, unless the disk fills up") {
  const store::RetentionOptions options{.hours = {4, 16}};
  const auto at = [](std::uint64_t used) { return broker::Usage{{used, 1000 - used}, 0, 10}; };
  CHECK(broker::may_expire({}, at(0), 5));
  CHECK(broker::may_expire(options, at(0), 16));
  CHECK_FALSE(broker::may_expire(options, at(750), 5));
  CHECK(broker::may_expire(options, at(751), 5));

  CHECK_FALSE(broker::excess_of(options, at(850)));
  CHECK(broker::excess_of(options, at(870))->bytes == 20);
  CHECK_FALSE(broker::excess_of({.force = false}, at(1000)));
  CHECK_FALSE(broker::refusal_for(options, at(900).disk, "data"));
  CHECK(broker::refusal_for(options, at(901).disk, "data")->message ==
        "the disk of data is 91% full, above store.refuse_percent (90)");
}

TEST_CASE_FIXTURE(Filling, "segments expire by their messages' age, and all else outlives them") {
  start_afresh();
  send(35);
  peer->commit(2);
  node.crash();
  for (const auto& segment : fs::directory_iterator(data + "/commitlog")) {
    fs::last_write_time(segment, fs::file_time_type::clock::now() - 1000h);
  }
  start();
  peer->create_group({.retry_max_times = 3});
  send(10);
  check_all_from(0);
  node.crash();

  node.settings["store.retention"] = "1s";
  start();
  REQUIRE(eventually([&] { return !fs::exists(data + "/commitlog/00000000000003145728"); }));
  CHECK(min_offset() == 40);
  CHECK(segments() <= 2);
  CHECK(query(39) == Code::query_not_found);
  CHECK(query(40) == Code::success);

  // Even the snapshots' older copies must hold what the log has lost.
  node.crash();
  fs::remove(data + "/config/topics.json");
  fs::remove(data + "/config/subscriptionGroup.json");
  start();
  CHECK(peer->topic_config(peer->topic).write_queues == 1);
  CHECK(peer->group_config().retry_max_times == 3);
  CHECK(peer->pull(peer->from(2)).fields.next_begin_offset == 40);
  check_all_from(40);

  node.stop();
  fs::remove_all(data + "/config");
  node.launch();
  CHECK(node.process().wait_for_exit() == 1);
  CHECK(contains(node.process().errors(), "topics.json is missing or too old"));
}

TEST_CASE_FIXTURE(Filling,
                  "a size limit takes the oldest segments, and says who had not read them") {
  start_afresh();
  send(42);
  peer->commit(7);
  peer->group = "prompt";
  peer->create_group();
  peer->commit(20);
  node.stop();

  node.settings["store.max_size"] = "3MiB";
  node.settings["store.clean_interval"] = "1h";
  start();
  node.process().wait_for_errors("group billing lost 13 unread messages of topic orders");
  CHECK(contains(node.process().errors(), "above store.max_size"));
  CHECK_FALSE(contains(node.process().errors(), "group prompt"));
  check_all_from(20);

  // With no interval to wait for, only the log's growth prompts this.
  send(50);
  CHECK(eventually([&] { return min_offset() == 70 && segments() == 3; }));
  node.stop();
}

TEST_CASE_FIXTURE(SmallDisk, "without force, a filling disk refuses sends until there is space") {
  if (!mount_disk()) return;
  node.settings["store.refuse_percent"] = "70";
  node.settings["store.force_percent"] = "50";
  node.settings["store.clean_interval"] = "1h";
  std::ofstream(data + "/ballast") << std::string(5_MiB, 'x');
  start_afresh();
  CHECK(contains(send_until_refused(), "% full, above store.refuse_percent (70)"));
  node.stop();
  start();
  CHECK(contains(try_send(), "store.refuse_percent"));
  check_all_from(0);

  fs::remove(data + "/ballast");
  CHECK(sends_resume());
  node.stop();
}

TEST_CASE_FIXTURE(SmallDisk, "a disk with no byte left loses nothing, and stops only sends") {
  if (!mount_disk()) return;
  start_afresh();
  send(15);
  fill_disk();
  CHECK(contains(send_until_refused(), "No space left on device"));

  for (const std::string name : {"first", "after-a-crash", "after-a-stop"}) {
    CAPTURE(name);
    check_all_from(0);
    peer->group = name;
    peer->create_group();
    peer->commit(3);
    REQUIRE(eventually([&] {
      return contains(contents_of(data + "/config/consumerOffset.json"), "orders@" + name);
    }));
    name == "first" ? node.crash() : node.stop();
    start();
    peer->group = name;
    CHECK(peer->committed() == 3);
    CHECK(std::ranges::count(peer->all_groups(), name) == 1);
    CHECK(contains(send_until_refused(), "the disk is full"));
  }

  fs::remove(data + "/ballast");
  CHECK(sends_resume());
  check_all_from(0);
  CHECK(eventually([&] { return query(sent - 1) == Code::success; }));
  node.stop();
}

TEST_CASE_FIXTURE(SmallDisk, "with force, retention digs itself out and keeps ahead of a writer") {
  if (!mount_disk()) return;
  start_afresh();
  send(80);
  peer->commit(0);
  // The kill must not take the offset.
  node.stop();
  start();
  fill_disk();
  send_until_refused();
  node.crash();
  // A reserve that was spent just now is still needed for the catalog's snapshot.
  if (fs::exists(data + "/ramjet/reserve")) fill_disk();

  node.settings["store.force_clean"] = "true";
  node.settings["store.clean_interval"] = "1h";
  start();
  for (int i = 0; i < 200; ++i) {
    if (!sends_resume()) FAIL("send ", i, ": ", try_send(), "\n", node.process().errors());
  }
  node.process().wait_for_errors("group billing lost");
  CHECK(contains(node.process().errors(), "above store.force_percent (85)"));
  node.stop();

  node.settings["store.force_clean"] = "false";
  start();
  check_all_from(min_offset());
  node.stop();
}

TEST_CASE_FIXTURE(SmallDisk, "when another program takes the reserve too, the log is enough") {
  if (!mount_disk()) return;
  start_afresh();
  send(35);
  peer->commit(1);
  node.stop();
  start();
  peer->commit(2);
  node.stop();
  start();
  fs::remove(data + "/ramjet/reserve");
  peer->send(peer->message("later", 0, properties_of({"TIMER_DELAY_SEC", "3600"})));
  fill_disk();

  SUBCASE("for a stop") {
    peer->commit(3);
    for (int i = 0; i < 100; ++i) {
      peer->group = fmt::format("group-{}", i);
      peer->create_group();
    }
    node.stop();
    start();
    CHECK(std::ranges::count(peer->all_groups(), "group-99") == 1);
    peer->group = "billing";
    CHECK(peer->committed() == 3);
  }
  SUBCASE("for retention") {
    node.stop();
    node.settings["store.force_clean"] = "true";
    fill_disk();
    start();
    CHECK(eventually([&] { return min_offset() == 30; }));
  }
  node.stop();
  fs::remove(data + "/ballast");
  CHECK(contains(hand_back(), R"("timers":1,)"));
}

TEST_CASE_FIXTURE(SmallDisk, "a log that cannot grow carries its timers a segment at a time") {
  if (!mount_disk()) return;
  start_afresh();
  for (int segment = 0; segment < 8; ++segment) {
    peer->send(peer->message(noise(400_KiB), 0, properties_of({"TIMER_DELAY_SEC", "3600"})));
    send(6);
  }
  // The last segment then has room for one timer, and not for two.
  send(4);
  node.stop();
  fs::remove(data + "/ramjet/reserve");
  fill_disk();
  // Enough for the state files, and not for a segment.
  fs::resize_file(data + "/ballast", fs::file_size(data + "/ballast") - 300_KiB);

  node.settings["store.force_clean"] = "true";
  start();
  CHECK(eventually([&] { return min_offset() >= 12; }));
  node.stop();
  fs::remove(data + "/ballast");
  CHECK(contains(hand_back(), R"("timers":8,)"));
}

TEST_CASE_FIXTURE(SmallDisk,
                  "when links keep removed segments, retention waits before it cuts on") {
  if (!mount_disk()) return;
  start_afresh();
  send(80);
  node.stop();
  fs::copy(data + "/commitlog", data + "/backup",
           fs::copy_options::recursive | fs::copy_options::create_hard_links);

  const fs::space_info space = fs::space(data);
  const auto percent = broker::percent_used({space.capacity - space.free, space.available});
  node.settings["store.force_percent"] = std::to_string(percent - 3);
  node.settings["store.force_clean"] = "true";
  node.settings["store.clean_interval"] = "1h";
  start();
  node.process().wait_for_errors("does a snapshot or a link hold it?");
  check_all_from(10);
  node.stop();
}

TEST_SUITE_END();

}  // namespace
}  // namespace ramjet::test
