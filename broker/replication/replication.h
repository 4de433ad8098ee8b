#pragma once

#include <memory>
#include <set>

#include "broker/options.h"
#include "broker/replication/copier.h"
#include "broker/replication/part.h"
#include "broker/role/standing.h"
#include "protocol/router.h"
#include "runtime/log.h"

namespace ramjet::broker {

/// Has the broker play the part that replication.role names: it keeps the replication port, and
/// stands between that part, on the writer's core, and the services on the catalog's core, which
/// owns it.
class Replication final : private Stage {
 public:
  /// The calls of Stage that only the whole broker can answer, on the catalog's core.
  class Services {
   public:
    virtual Task<std::optional<MasterAddress>> find_master() = 0;
    /// The log leads already.
    virtual Task<Result<void>> lead(std::int64_t epoch, Instant locks_from) = 0;
    virtual void start_over() = 0;

   protected:
    ~Services() = default;
  };

  Replication(const Options& options, const Endpoint& advertised, Listener port,
              store::Store& store, Standing& standing, Services& services,
              std::vector<Copyable*> states);

  void register_with(protocol::Router& router);

  // Part says what these do. retire() and stop() may be awaited even if start() never was.

  Task<Result<void>> start();
  Task<void> retire();
  Task<void> stop();

  /// For any core.
  Task<protocol::ReplicationStatus> ask_status();

  Task<Result<protocol::BodyResponse>> handle(protocol::GetReplicationStatusRequest request);
  Task<Result<protocol::PromoteResponse>> handle(protocol::PromoteRequest request);

 private:
  // The rest runs on the writer's core.

  Task<Result<void>> start_part();
  Task<void> stop_part();
  Task<void> keep_accepting();
  Result<void> admit(const Socket& peer) const;
  Task<void> serve(Socket peer);
  protocol::ReplicationStatus status() const;

  Task<std::optional<MasterAddress>> find_master() override;
  void copy_from(std::optional<Endpoint> master) override;
  Task<bool> await_copy(Instant deadline) override;
  Task<Result<void>> lead(std::int64_t epoch, Instant locks_from) override;
  void start_over() override;

  const Options& options_;
  store::ReplicatedLog& log_;
  const Standing& standing_;
  Services& services_;
  Copier copier_;
  std::unique_ptr<Part> part_;
  bool has_started_ = false;

  std::optional<Listener> port_;
  std::set<Socket*> greeting_;
  log::Throttle warnings_;
  Cancellation closing_;
  Gate accepting_;
  Gate serving_;
};

}  // namespace ramjet::broker
