#pragma once

#include <optional>

#include "broker/role/master_address.h"
#include "protocol/bodies/replication.h"
#include "protocol/messages/replication.h"
#include "runtime/socket.h"

namespace ramjet::broker {

/// The rest of the broker, as the part that it plays in its group sees it from the writer's core.
class Stage {
 public:
  /// Asks the name servers.
  virtual Task<std::optional<MasterAddress>> find_master() = 0;

  /// Has the state outside the log copied from that client port from now on, or from none.
  virtual void copy_from(std::optional<Endpoint> master) = 0;

  /// Resumes when a round of copying that begins after this call has been adopted. Yields false at
  /// the deadline, or if copy_from() names another master.
  virtual Task<bool> await_copy(Instant deadline) = 0;

  /// Call it in a follower that takes no more bytes, and will confirm all that it has. It waits for
  /// that, has the log lead, starts the master's services and registers the broker as id 0.
  /// Clients may trust the last master's queue locks until `locks_from`.
  virtual Task<Result<void>> lead(std::int64_t epoch, Instant locks_from) = 0;

  /// Has the whole broker stop and start again in this process, as a follower. It returns at once.
  virtual void start_over() = 0;

 protected:
  ~Stage() = default;
};

/// What a broker does about replication: there is one for each replication.role. It lives on the
/// writer's core.
class Part {
 public:
  virtual ~Part() = default;

  /// The broker's other services have started. After this, whatever it yields, await retire() and
  /// stop().
  virtual Task<Result<void>> start() = 0;

  /// Serves a peer that has connected to the replication port, and is allowed to, until either side
  /// is done. stop() must end it.
  virtual Task<void> serve(Socket socket) = 0;

  /// The first step of a stop, while all ports are open. Afterwards no append may wait for long.
  virtual Task<void> retire() = 0;

  /// The last step before the store closes.
  virtual Task<void> stop() = 0;

  /// Fills in what the configuration and the log do not tell.
  virtual void describe(protocol::ReplicationStatus& status) const = 0;

  /// Makes this broker its group's master.
  virtual Task<Result<protocol::PromoteResponse>> promote(protocol::PromoteRequest request) = 0;
};

}  // namespace ramjet::broker
