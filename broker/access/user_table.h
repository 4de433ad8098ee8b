#pragma once

#include <map>
#include <set>

#include "broker/access/changes.h"
#include "broker/access/doorman.h"
#include "broker/access/user_file.h"
#include "broker/role/copyable.h"
#include "broker/role/standing.h"
#include "protocol/server.h"

namespace ramjet::access {

/// The users of a broker's group. They stay out of the log, which anyone with a right to read could
/// ask for by offset, so a master has its replicas copy each change before it answers. It is for
/// the catalog's core.
class UserTable final : public broker::Copyable {
 public:
  class Group {
   public:
    /// The ids of those that an election could make the master.
    virtual Task<std::vector<std::int64_t>> electable() = 0;

   protected:
    ~Group() = default;
  };

  UserTable(const broker::Options& options, const broker::Standing& standing, Group& group,
            protocol::Server& server, PerCore<Doorman>& doormen)
      : options_(options), standing_(standing), group_(group), server_(server), doormen_(doormen) {}

  Task<Result<void>> start(FirstAccounts first);

  const SharedAccounts& accounts() const { return accounts_; }

  /// Resumes once it is on disk, in effect on every core, and on the replicas. A replica passes it
  /// on to its master.
  Task<Result<void>> change(protocol::RequestCode code, protocol::UserChangeRequest request);

  Task<Result<protocol::CopyUsersResponse>> copy_for(protocol::ConnectionId replica,
                                                     protocol::CopyUsersRequest request);

  // On a replica.

  void serve_master_with(protocol::Router& router) override;
  Task<Result<void>> fetch(const broker::Source& master) override;
  Task<Result<void>> adopt() override { co_return {}; }
  Task<Result<void>> handle(const protocol::Caller& master, protocol::UsersChangedRequest request);

 private:
  struct Replica {
    std::int64_t id = 0;
    Instant asked;
  };

  Task<Result<void>> change_here(Change change);
  Task<Result<void>> become(Accounts accounts);
  Task<Result<void>> tell_replicas();
  Task<void> tell(protocol::ConnectionId replica, std::int64_t id, Instant deadline,
                  std::set<std::int64_t>* holders);
  std::string proof_for(const std::string& nonce, const std::string& body) const;
  Task<Result<void>> pass_to_master(Change change);
  Task<Result<void>> copy_from(protocol::Connection& master);

  const broker::Options& options_;
  const broker::Standing& standing_;
  Group& group_;
  protocol::Server& server_;
  PerCore<Doorman>& doormen_;

  SharedAccounts accounts_;
  /// 0 while the store has never had any.
  std::int64_t version_ = 0;
  Semaphore changing_{1};
  std::map<protocol::ConnectionId, Replica> replicas_;

  /// Null unless it is open, and to a Ramjet.
  protocol::Connection* master_ = nullptr;
  std::int64_t masters_version_ = 0;
  /// Each of RocketMQ's brokers has its own users.
  bool follows_rocketmq_ = false;
};

}  // namespace ramjet::access
