#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bench/schedule.h"
#include "bench/send_frames.h"
#include "bench/tally.h"
#include "bench/turn_clock.h"
#include "protocol/connection.h"
#include "protocol/messages/transaction.h"
#include "protocol/record.h"
#include "runtime/timer.h"

namespace ramjet::bench {

/// Keeps one connection sending, to each queue in turn. All that it is given must outlive it.
class Producer {
 public:
  /// `number` counts the workload's connections from 0.
  Producer(const Workload& workload, unsigned number, protocol::Connection& connection,
           SendFrames& frames, TurnClock& clock, Tally& tally);

  void start(Instant start);
  Result<void> accept(const protocol::Frame& answer);

  std::size_t unanswered() const { return due_by_slot_.size() - free_slots_.size(); }
  bool is_done();

 private:
  void send_what_is_due();
  Result<void> commit(const protocol::Header& acknowledgement);

  const Workload& workload_;
  const unsigned number_;
  protocol::Connection& connection_;
  SendFrames& frames_;
  TurnClock& clock_;
  Tally& tally_;

  std::optional<Schedule> schedule_;
  std::uint64_t requests_ = 0;
  Timer next_due_{[this] { send_what_is_due(); }};

  /// Answers come in any order, so each request's opaque names a slot of the window.
  std::vector<std::optional<Instant>> due_by_slot_;
  std::vector<std::int32_t> free_slots_;

  /// Kept, so that a commit allocates nothing.
  protocol::EndTransactionRequest commit_{.producer_group = std::string(producer_group),
                                          .answer = protocol::sys_flag::transaction_commit};
};

}  // namespace ramjet::bench
