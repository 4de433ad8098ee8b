#include "cli/user_job.h"

#include "protocol/names.h"

namespace ramjet::cli {

Flag UserJob::user_argument() {
  return required(checked(protocol::check_user_name,
                          text_flag("USER", "", "The user's name, a client's access key", user)));
}

Task<Result<void>> UserJob::check_exists(Cluster& cluster) const {
  const auto masters = co_await find_brokers(cluster, cluster_name, Intent::change);
  if (!masters) co_return pass_on(masters);
  for (const Target& master : *masters) {
    const auto found =
        co_await cluster.call(master.address, protocol::GetUserRequest{{.user = user}});
    if (!found) co_return pass_on(found);
    if (!found->body.empty()) co_return Result<void>();
  }
  co_return fail(Exit::not_found, "there is no user {}; see `ramjet user list`", user);
}

Task<Result<std::vector<protocol::Account>>> accounts_on(Cluster& cluster, Endpoint broker) {
  const auto users = co_await cluster.call(broker, protocol::ListUsersRequest{});
  const auto acls = users ? co_await cluster.call(broker, protocol::ListAclsRequest{}) : users;
  if (!acls) co_return pass_on(acls);
  co_return protocol::parse_accounts(users->body, acls->body);
}

}  // namespace ramjet::cli
