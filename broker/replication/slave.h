#pragma once

#include <functional>

#include "broker/options.h"
#include "broker/replication/master_facts.h"
#include "broker/replication/part.h"
#include "runtime/gate.h"
#include "store/replicated_log.h"

namespace ramjet::broker {

/// Follows a master, RocketMQ or Ramjet, on RocketMQ's protocol. That cannot tell whether two logs
/// agree, so each link starts a little before the end here, and the bytes are compared.
class Slave final : public Part {
 public:
  Slave(const Options& options, store::ReplicatedLog& log, Stage& stage)
      : options_(options), log_(log), stage_(stage) {}

  Task<Result<void>> start() override;
  /// Nothing follows a slave.
  Task<void> serve(Socket /*socket*/) override { co_return; }
  Task<void> retire() override;
  Task<void> stop() override { co_return; }
  void describe(protocol::ReplicationStatus& status) const override;
  Task<Result<protocol::PromoteResponse>> promote(protocol::PromoteRequest request) override;

 private:
  class Link;

  Task<void> keep_following();
  Task<Result<MasterAddress>> find_master();
  Task<Result<void>> follow(MasterAddress master);
  Task<Result<Buffer>> read_from(store::LogOffset start);
  Task<Result<MasterFacts>> fetch_facts(Endpoint master);
  Task<Result<store::LogOffset>> choose_start(MasterFacts master);
  Task<Result<void>> copy(Link& link, const MasterAddress& master);
  Task<void> keep_reporting(Link* link);

  const Options& options_;
  store::ReplicatedLog& log_;
  Stage& stage_;

  /// Ends the call that keep_following() waits for, if it can be ended.
  std::function<void()> interrupt_;
  bool is_following_ = false;
  Endpoint followed_;
  /// Why it is not following.
  Error trouble_;
  Cancellation stopping_;
  Gate running_;
};

}  // namespace ramjet::broker
