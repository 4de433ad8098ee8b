#include "bench/worker.h"

#include <utility>

namespace ramjet::bench {

void Status::merge(const Status& other) {
  counts.sent += other.counts.sent;
  counts.received += other.counts.received;
  fingerprints.sent.sum += other.fingerprints.sent.sum;
  fingerprints.received.sum += other.fingerprints.received.sum;
  unanswered_sends += other.unanswered_sends;
  sending |= other.sending;
  if (first_error.empty()) first_error = other.first_error;
  if (!failure) failure = other.failure;
}

Worker::Worker(Endpoint broker, const Workload& workload, std::uint64_t run, CoreId core)
    : broker_(std::move(broker)),
      workload_(workload),
      run_(run),
      frames_(workload, run, static_cast<std::uint8_t>(core)) {}

Task<void> Worker::connect() {
  for (unsigned number = this_core(); number < workload_.connections; number += core_count()) {
    protocol::Client* const client = co_await add_client();
    if (client == nullptr) co_return;
    hand_answers(*client, producers_.emplace_back(workload_, number, client->connection(), frames_,
                                                  clock_, tallies_.sent));
  }
  for (unsigned number = this_core(); number < workload_.consumers * workload_.groups;
       number += core_count()) {
    protocol::Client* const client = co_await add_client();
    if (client == nullptr) co_return;
    hand_answers(*client, consumers_.emplace_back(workload_, number / workload_.consumers, run_,
                                                  client->connection(), clock_, tallies_.received));
  }
}

Task<protocol::Client*> Worker::add_client() {
  auto client = co_await protocol::Client::connect(broker_, workload_.timeout, workload_.security,
                                                   {.encoding = workload_.encoding});
  if (client) co_return clients_.emplace_back(std::move(*client)).get();
  give_up(client.error());
  co_return nullptr;
}

template <typename Role>
void Worker::hand_answers(protocol::Client& client, Role& role) {
  client.router().on_response([this, &role](const protocol::Frame& answer) {
    if (const auto accepted = role.accept(answer); !accepted) give_up(accepted.error());
  });
  client.router().on_close([this](protocol::ConnectionId) {
    give_up(fail(std::errc::connection_reset, "lost the connection with the broker at {}",
                 broker_.text())
                .value());
  });
}

void Worker::give_up(Error error) {
  if (!failure_) failure_ = std::move(error);
}

void Worker::start(Instant start, const StartingPoint& point) {
  const std::vector<std::int64_t>& offsets = point.offsets;
  unsigned number = this_core();
  for (Consumer& consumer : consumers_) {
    for (std::size_t queue = number % workload_.consumers; queue < offsets.size();
         queue += workload_.consumers) {
      consumer.begin(static_cast<std::int32_t>(queue), offsets[queue], point.broker_name);
    }
    number += core_count();
  }
  for (Producer& producer : producers_) producer.start(start);
}

Status Worker::status() {
  const auto& [sent, received] = tallies_;
  Status status{.counts = taken_,
                .first_error = sent.first_error.empty() ? received.first_error : sent.first_error,
                .failure = failure_};
  status.counts.sent += sent.counts;
  status.counts.received += received.counts;
  status.fingerprints.sent = frames_.fingerprint();
  for (const Consumer& consumer : consumers_)
    status.fingerprints.received.sum += consumer.fingerprint().sum;
  for (Producer& producer : producers_) {
    status.unanswered_sends += producer.unanswered();
    status.sending |= !producer.is_done();
  }
  return status;
}

BothWays<Tally> Worker::take_tallies() {
  taken_ = status().counts;
  return std::exchange(tallies_, {});
}

Task<void> Worker::close() {
  for (const auto& client : clients_) client->connection().abort();
  for (const auto& client : clients_) co_await client->close();
  // Their timers belong to this core.
  producers_.clear();
  co_await end_of_turn();
}

}  // namespace ramjet::bench
