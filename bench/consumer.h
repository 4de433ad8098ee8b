#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "bench/fingerprint.h"
#include "bench/tally.h"
#include "bench/turn_clock.h"
#include "bench/workload.h"
#include "protocol/connection.h"
#include "protocol/messages/pop.h"
#include "protocol/messages/pull.h"
#include "protocol/record.h"

namespace ramjet::bench {

/// Reads as the Java push consumer does: on each of its queues one long poll for up to 32
/// messages, which also commits the offset. Or it pops that many, acknowledges each with a request
/// of its own, and pops again once all are answered. All that it is given must outlive it.
class Consumer {
 public:
  Consumer(const Workload& workload, unsigned group, std::uint64_t run,
           protocol::Connection& connection, TurnClock& clock, Tally& tally);

  /// Goes on reading the queue for as long as accept() is called.
  void begin(std::int32_t queue, std::int64_t offset, std::string_view broker_name);
  Result<void> accept(const protocol::Frame& answer);

  /// Of this run's messages that it has read, if the workload verifies.
  Fingerprint fingerprint() const { return fingerprint_; }

 private:
  void pull(std::int32_t queue, std::int64_t offset);
  void pop(std::int32_t queue);
  Result<void> accept_pop(const protocol::Frame& answer);
  Result<void> acknowledge_all(const protocol::Frame& answer, std::int32_t queue);
  Result<void> note(const protocol::RecordView& record, std::int32_t queue);
  Result<void> count_records(std::string_view records, std::int32_t queue);
  Result<void> verify(const protocol::RecordView& record, std::int32_t queue,
                      std::int64_t offset) const;

  const Workload& workload_;
  const std::uint64_t run_;
  protocol::Connection& connection_;
  TurnClock& clock_;
  Tally& tally_;
  /// Empty unless it verifies.
  const std::string sent_body_;
  Fingerprint fingerprint_;
  /// Where each queue's next message should be.
  std::map<std::int32_t, std::int64_t> offsets_;
  /// Kept, so that a pull allocates nothing.
  protocol::PullRequest pull_;
  protocol::PopRequest pop_;
  protocol::AckRequest ack_;
  std::string broker_name_;
  std::map<std::int32_t, int> unanswered_acks_;
};

}  // namespace ramjet::bench
