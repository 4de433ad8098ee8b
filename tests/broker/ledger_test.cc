#include <doctest/doctest.h>

#include <filesystem>
#include <random>
#include <thread>

#include "tests/broker/ledger.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

TEST_CASE("after each kill -9, every acknowledged message is at its offset, with no gaps" *
          doctest::test_suite("heavy")) {
  Node node(small_segments());
  SUBCASE("async flush") { node.settings["store.flush"] = "async"; }
  SUBCASE("sync flush") { node.settings["store.flush"] = "sync"; }
  std::mt19937 random(20261225);
  Ledger ledger;
  Peer(node.start()).create_topic(Ledger::queue_count);

  for (int round = 0; round < 12; ++round) {
    CAPTURE(round);
    auto producers = produce(node, ledger, random, 60 + random() % 200, 16);
    node.crash();
    for (Producer& producer : producers) producer.take_all_replies();

    node.settings["runtime.cores"] = std::to_string(1 + random() % 5);
    if (round % 3 == 2) {
      // Aims the next kill at recovery itself. Wherever it lands, it must do no harm.
      node.launch();
      std::this_thread::sleep_for(random() % 100 * 1ms);
      node.crash();
    }
    Peer consumer(node.start());
    ledger.audit(consumer);
  }
  node.stop();
  CHECK(ledger.promises() > 2000);
  const std::filesystem::directory_iterator segments(node.directory / "data/commitlog");
  CHECK(std::distance(begin(segments), end(segments)) > 10);
}

/// A node with a send budget smaller than some of its messages.
struct Pressed {
  Pressed() {
    node.settings.insert({{"broker.send_budget", "64KiB"}, {"store.flush", "sync"}});
    Peer admin(node.start());
    admin.create_topic(Ledger::queue_count);
    admin.create_group();
  }

  /// A few segments' worth, without reading a reply.
  std::vector<Producer> flood() { return produce(node, ledger, random, 450, 150); }

  /// Requires that every send is answered, and that the store holds just the acknowledged ones.
  void settle(std::vector<Producer>& producers) {
    for (Producer& producer : producers) {
      producer.take_all_replies();
      CHECK(producer.unanswered() == 0);
    }
    const std::size_t acknowledged = ledger.promises();
    CHECK(acknowledged > 0);
    Peer& peer = producers.front().peer();
    ledger.audit(peer);
    CHECK(ledger.promises() == acknowledged);
    CHECK(eventually([&] { return peer.exchange(peer.message("more")).code() == Code::success; }));
    node.stop();
  }

  Node node{small_segments()};
  Ledger ledger;
  std::mt19937 random{7};
};

TEST_CASE_FIXTURE(Pressed, "a small send budget loses nothing") {
  auto producers = flood();
  settle(producers);
}

TEST_CASE_FIXTURE(Pressed,
                  "while the disk hangs, sends past the budget get 14 and all else goes on" *
                      doctest::test_suite("heavy")) {
  Descriptor lease = node.hang_next_segment();
  const Instant start = now();
  auto producers = flood();
  CHECK(contains(producers.front().wait_for_refusal(), "broker.send_budget"));
  CHECK(now() - start >= 1s);
  Peer& peer = producers.front().peer();
  CHECK(peer.exchange(peer.from(0)).code() == Code::success);
  CHECK(producers.front().unanswered() > 0);

  lease = {};
  settle(producers);
}

TEST_CASE_FIXTURE(Pressed, "a log that cannot grow refuses with the cause, and resumes unaided" *
                               doctest::test_suite("heavy")) {
  // Where the log's next segment is prepared.
  const std::string draft = node.directory / "data/commitlog/next.tmp";
  std::filesystem::create_directory(draft);
  auto producers = flood();
  CHECK(contains(producers.front().wait_for_refusal(), "Is a directory"));
  std::filesystem::remove(draft);
  settle(producers);
}

}  // namespace
}  // namespace ramjet::test
