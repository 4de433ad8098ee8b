#pragma once

#include <list>
#include <string>
#include <vector>

#include "broker/options.h"
#include "broker/replication/part.h"
#include "runtime/gate.h"
#include "runtime/log.h"
#include "store/replicated_log.h"

namespace ramjet::broker {

/// An async or sync master, on RocketMQ's protocol. It may be started before the broker's other
/// services, and a sync master must be, since their appends wait for it.
class Master final : public Part {
 public:
  Master(const ReplicationOptions& options, store::ReplicatedLog& log)
      : options_(options), log_(log) {}

  Task<Result<void>> start() override;
  Task<void> serve(Socket socket) override;
  Task<void> retire() override { co_return; }
  Task<void> stop() override;
  void describe(protocol::ReplicationStatus& status) const override;
  Task<Result<protocol::PromoteResponse>> promote(protocol::PromoteRequest request) override;

 private:
  struct Slave {
    explicit Slave(Socket its_socket) : socket(std::move(its_socket)) {}

    Socket socket;
    const std::string address = socket.peer_address().endpoint().text();
    bool is_following = false;
    /// Its first report, which acknowledges nothing: any stray bytes could be one.
    store::LogOffset start = 0;
    store::LogOffset sent = 0;
    store::LogOffset reported = 0;
    store::LogOffset acknowledged = 0;
    /// Why the link has ended, once it has.
    Result<void> link;
    Gate shipping;

    void end(Result<void> cause);
  };

  Task<Result<void>> hear(Slave& slave);
  Result<void> begin(Slave& slave, store::LogOffset report);
  Result<void> note(Slave& slave, store::LogOffset report);
  Task<void> ship(Slave* slave);

  std::size_t slaves_needed() const { return std::max(2, options_.min_in_sync) - 1; }
  bool has_enough_slaves() const;
  void confirm();
  Task<void> keep_deadlines();

  const ReplicationOptions& options_;
  store::ReplicatedLog& log_;
  std::list<Slave> slaves_;
  std::vector<store::LogOffset> acknowledgements_;
  Condition heard_;
  log::Throttle warnings_;
  bool is_stopping_ = false;
  Gate running_;
};

}  // namespace ramjet::broker
