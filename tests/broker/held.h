#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/messages/recall.h"
#include "protocol/messages/retry.h"
#include "protocol/messages/transaction.h"
#include "tests/broker/peer.h"

// For tests of the messages that a broker holds back: retries, delays, timers and halves.

namespace ramjet::test {

inline const std::string half_topic = "RMQ_SYS_TRANS_HALF_TOPIC";
inline const std::string discarded_half_topic = "TRANS_CHECK_MAX_TIME_TOPIC";

/// END_TRANSACTION's numbers.
enum class Answer { unknown = 0, commit = 8, rollback = 12 };

/// A connection that sends and settles them.
class HeldPeer : public Peer {
 public:
  using Peer::Peer;

  /// Sends with these names and values as properties.
  Receipt send_with(std::string_view body, const Strings& properties, std::int32_t queue_id = 0);
  /// As the Java client sends one, with `more` properties.
  Receipt send_half(std::string_view body, const Strings& more = {}, std::int32_t queue_id = 0);

  /// Yields the reply's code.
  Code end(const Receipt& half, Answer answer) { return exchange(ending(half, answer)).code(); }
  Code recall(const Receipt& timer) { return exchange(recalling(timer.recall_handle)).code(); }

  static protocol::EndTransactionRequest ending(const Receipt& half, Answer answer);
  protocol::RecallRequest recalling(const std::string& handle) const;

  /// Waits until all is released that has a level up to 5, or is due by `due_ms`. Uses queue 3.
  void outwait(std::int64_t due_ms = 0);
};

/// A running node of its own, and a connection to it that outlasts restarts, with a topic of four
/// queues and a group. Level 1 is 20 ms, each level up to 5 is 20 ms more, and level 6 is an hour.
class Holder : public HeldPeer {
 public:
  explicit Holder(const Settings& overrides = {});

  enum class Stop { cleanly, by_kill };
  void restart(Stop stop);
  /// After the node has stopped.
  void start_again();
  /// After the node was started by other means.
  void reconnect();
  /// Another connection, with the same group.
  Peer on_topic(const std::string& name) const;

  protocol::SendBackRequest sending_back(std::int64_t log_offset, std::int32_t level = 0,
                                         std::optional<std::int32_t> limit = {}) const;
  protocol::ResumeHalfRequest resuming(std::int64_t log_offset) const;

  /// Stores a message in queue 3 whose body is a copy of the record at the start of this topic,
  /// flawless in all but being inside a body. Yields the copy's log offset.
  std::int64_t forge_first_of(const std::string& name);
  /// Offsets that no record starts at, given one that some record does start at.
  static std::vector<std::int64_t> offsets_around(std::int64_t log_offset);

  Node& node() { return *node_; }

 private:
  explicit Holder(std::unique_ptr<Node> node);

  std::unique_ptr<Node> node_;
};

std::string property_of(const protocol::RecordView& record, std::string_view name);

}  // namespace ramjet::test
