#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/cluster_job.h"
#include "cli/output.h"
#include "cli/targets.h"
#include "protocol/bodies/users.h"
#include "protocol/messages/users.h"

// What the `ramjet user` commands share.

namespace ramjet::cli {

class UserJob : public ClusterJob {
 public:
  std::string user;
  std::string cluster_name;

  /// The user's name, as the first argument.
  Flag user_argument();

 protected:
  /// Has each master make the change, and says so. `deed` is such as "created".
  template <typename Request>
  Task<Result<void>> tell_masters(Cluster& cluster, Request request, std::string_view deed) const {
    for (const Target& master : masters_) {
      const auto done = co_await cluster.call(master.address, request);
      if (!done) co_return pass_on(done);
      print_deed(options.json, "user", user, master.name, deed);
    }
    co_return Result<void>();
  }

  /// Await one of these two first.
  Task<Result<void>> find_masters(Cluster& cluster);
  /// Fails with no_such_user() unless one of them has the user.
  Task<Result<void>> find_masters_and_user(Cluster& cluster);

  Failure no_such_user() const;

  std::vector<Target> masters_;
};

/// Of Ramjet or RocketMQ 5, in name order. Their secrets are empty unless a super user asks.
Task<Result<std::vector<protocol::Account>>> accounts_on(Cluster& cluster, Endpoint broker);

}  // namespace ramjet::cli
