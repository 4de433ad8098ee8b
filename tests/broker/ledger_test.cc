#include <doctest/doctest.h>
#include <fcntl.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "tests/broker/peer.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

using namespace protocol;

constexpr std::int32_t queue_count = 7;

/// Numbers messages, and remembers where the broker has said that each one is.
class Ledger {
 public:
  /// Yields the number of a message that was never sent before.
  std::size_t issue(std::size_t size) {
    const std::size_t number = bodies_.size();
    bodies_.push_back(fmt::format("{} {}", number, noise(size, number)));
    return number;
  }
  const std::string& body(std::size_t number) const { return bodies_.at(number); }

  void promise(std::int32_t queue_id, std::int64_t offset, std::size_t number) {
    const auto place = promised_.at(queue_id).emplace(offset, number).first;
    if (place->second != number) {
      FAIL("offset ", offset, " of queue ", queue_id, " is both ", place->second, " and ", number);
    }
  }

  std::size_t promises() const {
    std::size_t count = 0;
    for (const auto& queue : promised_) count += queue.size();
    return count;
  }

  /// Reads everything. What a consumer has seen is promised too, from then on.
  void audit(Peer& consumer) {
    std::set<std::size_t> seen;
    for (std::int32_t queue_id = 0; queue_id < queue_count; ++queue_id) {
      CAPTURE(queue_id);
      const std::int64_t end = consumer.max_offset(queue_id);
      for (std::int64_t offset = 0; offset < end;) {
        const Pulled pulled = consumer.pull(consumer.from(offset, queue_id));
        REQUIRE_FALSE(pulled.records.empty());
        for (const RecordView& record : pulled.records) {
          const std::size_t number = std::stoul(std::string(record.body.substr(0, 10)));
          REQUIRE(record.queue_offset == offset);
          REQUIRE((record.body == body(number)));
          REQUIRE(seen.insert(number).second);
          promise(queue_id, offset++, number);
        }
      }
      REQUIRE(std::ssize(promised_.at(queue_id)) == end);
    }
  }

 private:
  Strings bodies_;
  std::array<std::map<std::int64_t, std::size_t>, queue_count> promised_;
};

/// Pipelines single sends and batches of many sizes, and enters their acknowledgements.
class Producer {
 public:
  Producer(std::uint16_t port, Ledger& ledger) : peer_(port), ledger_(ledger) {}

  void send(std::mt19937& random) {
    const std::size_t count = random() % 4 == 0 ? 2 + random() % 10 : 1;
    const std::size_t largest = count == 1 && random() % 20 == 0 ? 200_KiB : 4_KiB;
    std::vector<std::size_t> numbers;
    Strings bodies;
    while (numbers.size() < count) {
      numbers.push_back(ledger_.issue(random() % largest));
      bodies.push_back(ledger_.body(numbers.back()));
    }
    const std::string body = count > 1 ? batch_of(bodies) : bodies.front();
    SendRequest request = peer_.message(body, static_cast<std::int32_t>(random() % queue_count));
    request.batch = count > 1;
    unanswered_[peer_.start(request)] = std::move(numbers);
  }

  /// Yields false if no more will come.
  bool take_reply() {
    if (unanswered_.empty()) return false;
    const auto reply = peer_.next_reply();
    if (!reply) return false;
    const auto sent = unanswered_.extract(reply->frame().header.opaque);
    REQUIRE_FALSE(sent.empty());
    if (reply->code() == Code::service_not_available) {
      refusal_ = reply->frame().header.remark;
      return true;
    }
    const Receipt receipt(*reply);
    std::int64_t offset = receipt.queue_offset;
    for (const std::size_t number : sent.mapped()) {
      ledger_.promise(receipt.queue_id, offset++, number);
    }
    return true;
  }

  void take_all_replies() {
    while (take_reply()) {
    }
  }

  /// Yields the remark.
  std::string wait_for_refusal() {
    while (refusal_.empty()) REQUIRE(take_reply());
    return refusal_;
  }

  std::size_t unanswered() const { return unanswered_.size(); }
  Peer& peer() { return peer_; }

 private:
  Peer peer_;
  Ledger& ledger_;
  std::map<std::int32_t, std::vector<std::size_t>> unanswered_;
  std::string refusal_;
};

/// Three producers, which are left with a full window each.
std::vector<Producer> produce(const Node& node, Ledger& ledger, std::mt19937& random,
                              std::size_t sends, std::size_t window) {
  std::vector<Producer> producers;
  for (int i = 0; i < 3; ++i) producers.emplace_back(node.broker_port, ledger);
  for (std::size_t i = 0; i < sends; ++i) {
    Producer& producer = producers[i % producers.size()];
    if (producer.unanswered() == window) REQUIRE(producer.take_reply());
    producer.send(random);
  }
  return producers;
}

Settings small_segments() {
  return {{"store.segment_size", "1MiB"}, {"broker.max_message_size", "256KiB"}};
}

TEST_CASE("after each kill -9, every acknowledged message is at its offset, with no gaps" *
          doctest::test_suite("heavy")) {
  Node node(small_segments());
  SUBCASE("async flush") { node.settings["store.flush"] = "async"; }
  SUBCASE("sync flush") { node.settings["store.flush"] = "sync"; }
  std::mt19937 random(20261225);
  Ledger ledger;
  Peer(node.start()).create_topic(queue_count);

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
    admin.create_topic(queue_count);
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
  /// Where the log's next segment is prepared.
  const std::string draft = node.directory / "data/commitlog/next.tmp";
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
  // Whoever opens a leased file for writing waits until the lease ends.
  std::signal(SIGIO, SIG_IGN);
  Descriptor lease(open(draft.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0644));
  REQUIRE(fcntl(lease.number(), F_SETLEASE, F_RDLCK) == 0);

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
  std::filesystem::create_directory(draft);
  auto producers = flood();
  CHECK(contains(producers.front().wait_for_refusal(), "Is a directory"));
  std::filesystem::remove(draft);
  settle(producers);
}

}  // namespace
}  // namespace ramjet::test
