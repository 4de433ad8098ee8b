#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "bench/consumer.h"
#include "bench/producer.h"
#include "bench/topic.h"
#include "protocol/client.h"

namespace ramjet::bench {

/// How a run stands, on one core or on all.
struct Status {
  /// Since the start, the warm-up included.
  BothWays<Counts> counts;
  BothWays<Fingerprint> fingerprints;
  std::size_t unanswered_sends = 0;
  bool sending = false;
  /// The remark of an early error, if there were any.
  std::string first_error;
  /// Why the run cannot go on.
  std::optional<Error> failure;

  void merge(const Status& other);
};

/// One core's share of the producers and consumers. Await close() before destroying it.
class Worker {
 public:
  /// The workload must outlive it.
  Worker(Endpoint broker, const Workload& workload, std::uint64_t run, CoreId core);

  /// A failure shows in status().
  Task<void> connect();
  /// `offsets` is where to read each of the topic's queues.
  void start(Instant start, const StartingPoint& point);
  Status status();
  /// Yields what has happened since the last call.
  BothWays<Tally> take_tallies();
  Task<void> close();

 private:
  /// Yields nothing if it cannot connect.
  Task<protocol::Client*> add_client();
  template <typename Role>
  void hand_answers(protocol::Client& client, Role& role);
  void give_up(Error error);

  const Endpoint broker_;
  const Workload& workload_;
  const std::uint64_t run_;
  SendFrames frames_;
  TurnClock clock_;

  BothWays<Tally> tallies_;
  BothWays<Counts> taken_;
  std::optional<Error> failure_;

  std::vector<std::unique_ptr<protocol::Client>> clients_;
  std::deque<Producer> producers_;
  std::deque<Consumer> consumers_;
};

}  // namespace ramjet::bench
