#include "cli/user_job.h"

#include "protocol/names.h"

namespace ramjet::cli {

Flag UserJob::user_argument() {
  return required(checked(protocol::check_user_name,
                          text_flag("USER", "", "The user's name, a client's access key", user)));
}

Task<Result<void>> UserJob::find_masters(Cluster& cluster) {
  auto found = co_await find_brokers(cluster, cluster_name, Intent::change);
  if (!found) co_return pass_on(found);
  masters_ = std::move(*found);
  co_return Result<void>();
}

Task<Result<void>> UserJob::find_masters_and_user(Cluster& cluster) {
  if (auto known = co_await find_masters(cluster); !known) co_return known;
  for (const Target& master : masters_) {
    const auto found =
        co_await cluster.call(master.address, protocol::GetUserRequest{{.user = user}});
    if (!found) co_return pass_on(found);
    if (!found->body.empty()) co_return Result<void>();
  }
  co_return no_such_user();
}

Failure UserJob::no_such_user() const {
  return fail(Exit::not_found, "there is no user {}; see `ramjet user list`", user);
}

Task<Result<std::vector<protocol::Account>>> accounts_on(Cluster& cluster, Endpoint broker) {
  const auto users = co_await cluster.call(broker, protocol::ListUsersRequest{});
  const auto acls = users ? co_await cluster.call(broker, protocol::ListAclsRequest{}) : users;
  if (!acls) co_return pass_on(acls);
  co_return protocol::parse_accounts(users->body, acls->body);
}

}  // namespace ramjet::cli
