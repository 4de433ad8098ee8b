#pragma once

#include <map>
#include <string>
#include <vector>

#include "broker/members/members.h"
#include "broker/pop/request_modes.h"
#include "broker/role/standing.h"
#include "protocol/messages/pop.h"
#include "protocol/router.h"

namespace ramjet::broker {

/// Divides a topic's queues among a group's members, for the clients that leave that to the broker,
/// and tells them whether to pull or to pop. It serves all cores, and belongs to the catalog's.
class Assignments {
 public:
  Assignments(const Options& options, const Standing& standing, Members& members,
              RequestModeTable& modes)
      : options_(options),
        standing_(standing),
        members_(members),
        modes_(modes),
        timed_out_at_(options.nameservers.size(), Instant::min()) {}

  void register_with(protocol::Router& router);

  Task<Result<protocol::BodyResponse>> handle(protocol::QueryAssignmentRequest request);
  Task<Result<void>> handle(protocol::SetRequestModeRequest request);
  Task<Result<protocol::BodyResponse>> handle(protocol::GetRequestModesRequest request);

 private:
  using Queues = std::vector<protocol::MessageQueue>;

  Task<Result<protocol::BodyResponse>> assign(protocol::AssignmentQuery query);
  /// On all brokers, in order. Empty if no name server knows the topic.
  Task<Queues> queues_of(std::string topic);
  Task<Result<Queues>> ask_for_queues(Endpoint name_server, std::string topic) const;

  struct Known {
    Queues queues;
    Instant asked_at = Instant::min();
  };

  const Options& options_;
  const Standing& standing_;
  Members& members_;
  RequestModeTable& modes_;
  std::map<std::string, Known> known_;
  /// The one that answered last.
  std::size_t name_server_ = 0;
  /// For each name server.
  std::vector<Instant> timed_out_at_;
  Semaphore asking_{1};
};

}  // namespace ramjet::broker
