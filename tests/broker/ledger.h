#pragma once

#include <array>
#include <map>
#include <random>
#include <set>

#include "tests/broker/peer.h"

namespace ramjet::test {

/// Numbers messages, and remembers where the broker has said that each one is.
class Ledger {
 public:
  static constexpr std::int32_t queue_count = 7;

  /// Yields the number of a message that was never sent before.
  std::size_t issue(std::size_t size);
  const std::string& body(std::size_t number) const { return bodies_.at(number); }

  void promise(std::int32_t queue_id, std::int64_t offset, std::size_t number);
  std::size_t promises() const;

  /// Reads everything. What a consumer has seen is promised too, from then on.
  void audit(Peer& consumer);

  /// Yields how many promised messages are gone from the queues' ends, and requires that they stay
  /// gone. None of them may have been in an audit.
  std::size_t write_off_losses(Peer& consumer);

 private:
  Strings bodies_;
  std::array<std::map<std::int64_t, std::size_t>, queue_count> promised_;
  std::array<std::int64_t, queue_count> audited_ends_{};
  std::set<std::size_t> lost_;
};

/// Pipelines single sends and batches of many sizes, and enters their acknowledgements.
class Producer {
 public:
  Producer(std::uint16_t port, Ledger& ledger) : peer_(port), ledger_(ledger) {}

  void send(std::mt19937& random);

  /// Yields false if no more will come.
  bool take_reply();
  void take_all_replies();

  /// Yields the remark.
  std::string wait_for_refusal();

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
                              std::size_t sends, std::size_t window);

}  // namespace ramjet::test
