#include <doctest/doctest.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>

#include "tests/broker/ledger.h"
#include "tests/power_cut/ext4_image.h"

namespace ramjet::test {
namespace {

int rounds() {
  const char* text = std::getenv("RAMJET_POWER_CUTS");
  return text != nullptr ? std::stoi(text) : 3;
}

/// A power cut gives the broker no time to see its disk fail.
void freeze(Process& process) {
  process.signal(SIGSTOP);
  siginfo_t change{};
  REQUIRE(waitid(P_PID, process.id(), &change, WSTOPPED | WEXITED | WNOWAIT) == 0);
  REQUIRE(change.si_code == CLD_STOPPED);
}

TEST_CASE("a power cut on ext4 loses nothing under sync flush, and only a tail under async") {
  std::string flush;
  SUBCASE("sync flush") { flush = "sync"; }
  SUBCASE("async flush") { flush = "async"; }

  Ext4Image image;
  if (const auto created = image.create(); !created) {
    MESSAGE("SKIPPED, so no power cut was tried: ", created.error().message);
    return;
  }
  Node node(small_segments());
  node.settings["store.dir"] = image.mount_point() + "/data";
  node.settings["store.flush"] = flush;
  Peer(node.start()).create_topic(Ledger::queue_count);

  std::mt19937 random(20261225);
  Ledger ledger;
  std::size_t acknowledged = 0;
  std::size_t lost = 0;
  for (int round = 0; round < rounds(); ++round) {
    CAPTURE(round);
    const std::size_t promised_before = ledger.promises();
    auto producers = produce(node, ledger, random, 200 + random() % 1500, 16);
    freeze(node.process());
    image.cut_power();
    node.crash();
    for (Producer& producer : producers) producer.take_all_replies();
    acknowledged += ledger.promises() - promised_before;

    image.remount();
    node.settings["runtime.cores"] = std::to_string(1 + random() % 3);
    Peer consumer(node.start());
    lost += ledger.write_off_losses(consumer);
    ledger.audit(consumer);
  }
  node.stop();
  MESSAGE(flush, " flush, ", rounds(), " cuts: lost ", lost, " of ", acknowledged, " acknowledged");
  CHECK(acknowledged > 0);
  if (flush == "sync") CHECK(lost == 0);
}

}  // namespace
}  // namespace ramjet::test
