#pragma once

#include "broker/admin/desk.h"
#include "broker/registration/registration.h"
#include "broker/retention/retention.h"
#include "protocol/messages/admin.h"
#include "protocol/tunable.h"

namespace ramjet::broker {

/// Serves the requests that show or change the broker's settings, and that have it clean up.
class Upkeep : public Desk<Upkeep> {
 public:
  Upkeep(const Options& options, protocol::Tunable& settings, Catalog& catalog,
         Registration& registration, Retention& retention)
      : options_(options),
        settings_(settings),
        catalog_(catalog),
        registration_(registration),
        retention_(retention) {}

  void register_with(protocol::Router& router);

  using Done = Task<Result<protocol::Empty>>;
  Task<Result<protocol::ConfigResponse>> answer(protocol::GetConfigRequest request);
  Done answer(protocol::UpdateConfigRequest request);
  Done answer(protocol::ExpireLogRequest request);

  // What these ask for always holds: a queue's files go with its messages, and with its topic.
  Done answer(protocol::CleanQueuesRequest /*request*/) { co_return protocol::Empty{}; }
  Done answer(protocol::CleanTopicsRequest /*request*/) { co_return protocol::Empty{}; }

 private:
  const Options& options_;
  protocol::Tunable& settings_;
  Catalog& catalog_;
  Registration& registration_;
  Retention& retention_;
  Semaphore changing_{1};
};

}  // namespace ramjet::broker
