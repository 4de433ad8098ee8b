#include <doctest/doctest.h>

#include <csignal>
#include <cstdlib>

#include "protocol/messages/query.h"
#include "tests/broker/held_ledger.h"
#include "tests/broker/ledger.h"
#include "tests/power_cut/ext4_image.h"

namespace ramjet::test {
namespace {

int rounds() {
  const char* text = std::getenv("RAMJET_POWER_CUTS");
  return text != nullptr ? std::stoi(text) : 3;
}

struct OnExt4 {
  /// Nothing if this process may not mount.
  std::optional<Settings> settings_for(const std::string& flush) {
    if (const auto created = image.create(); !created) {
      MESSAGE("SKIPPED, so no power cut was tried: ", created.error().message);
      return std::nullopt;
    }
    Settings settings = small_segments();
    settings.insert({{"store.dir", image.mount_point() + "/data"}, {"store.flush", flush}});
    return settings;
  }

  /// The broker gets no time to see its disk fail.
  void cut_power(Node& node) {
    node.process().signal(SIGSTOP);
    image.cut_power();
    node.crash();
    image.remount();
    node.settings["runtime.cores"] = std::to_string(1 + random() % 3);
  }

  Ext4Image image;
  std::mt19937 random{20261225};
};

/// The key index may lose more or less than the log, and must come to agree with it.
void check_keyed_topic(Peer& peer, bool must_have_survived) {
  INFO(peer.topic);
  const bool has_survived = peer.max_offset() == 1;
  CHECK((has_survived || !must_have_survived));
  const protocol::Reply found = peer.exchange(protocol::QueryMessageRequest{
      .topic = peer.topic, .key = "key", .max_count = 10, .end_time_ms = INT64_MAX});
  CHECK(found.code() == (has_survived ? Code::success : Code::query_not_found));
  if (has_survived) CHECK((found.frame().body == peer.pull(peer.from(0)).records.at(0).bytes));
}

TEST_CASE_FIXTURE(OnExt4,
                  "a power cut loses nothing under sync flush, and only a tail under async") {
  std::string flush;
  SUBCASE("sync flush") { flush = "sync"; }
  SUBCASE("async flush") { flush = "async"; }
  const auto settings = settings_for(flush);
  if (!settings) return;
  Node node(*settings);
  Peer(node.start()).create_topic(Ledger::queue_count);
  // Under async flush the first cut could take the topic too.
  node.stop();
  node.start();

  Ledger ledger;
  std::size_t acknowledged = 0;
  std::size_t lost = 0;
  for (int round = 0; round < rounds(); ++round) {
    CAPTURE(round);
    const std::size_t promised_before = ledger.promises();
    Peer keyed(node.broker_port);
    keyed.topic = fmt::format("keyed-{}", round);
    keyed.create_topic(1);
    keyed.send(keyed.message("body", 0, properties_of({"KEYS", "key"})));
    auto producers = produce(node, ledger, random, 200 + random() % 1500, 16);
    cut_power(node);
    for (Producer& producer : producers) producer.take_all_replies();
    acknowledged += ledger.promises() - promised_before;

    Peer consumer(node.start());
    lost += ledger.write_off_losses(consumer);
    ledger.audit(consumer);
    for (int earlier = 0; earlier <= round; ++earlier) {
      consumer.topic = fmt::format("keyed-{}", earlier);
      check_keyed_topic(consumer, flush == "sync");
    }
    // So that some cuts find a checkpoint and a saved index that are not the empty ones.
    if (round % 4 != 1) continue;
    node.stop();
    node.start();
  }
  node.stop();
  MESSAGE(flush, " flush, ", rounds(), " cuts: lost ", lost, " of ", acknowledged, " acknowledged");
  CHECK(acknowledged > 0);
  if (flush == "sync") CHECK(lost == 0);
}

TEST_CASE_FIXTURE(OnExt4,
                  "under sync flush, timers and transactions come through power cuts once") {
  const auto settings = settings_for("sync");
  if (!settings) return;
  Holder holder(*settings);
  HeldLedger ledger(holder);
  for (int round = 0; round < rounds(); ++round) {
    CAPTURE(round);
    work_at_random(ledger, random);
    if (round % 4 == 1) {
      // All that a clean stop saves must be on the disk when it ends.
      holder.node().stop();
      image.cut_power();
      image.remount();
    } else {
      cut_power(holder.node());
    }
    while (ledger.take_reply()) {
    }
    holder.node().start();
    holder.reconnect();
    if (round % 4 == 3) ledger.audit();
  }
  ledger.audit();
  holder.node().stop();
  MESSAGE(rounds(), " cuts, ", ledger.entries.size(), " held messages");
}

}  // namespace
}  // namespace ramjet::test
