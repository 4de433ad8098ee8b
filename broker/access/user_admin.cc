#include "broker/access/user_admin.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "protocol/bodies/json_writer.h"
#include "protocol/names.h"
#include "runtime/blocking.h"

namespace ramjet::access {
namespace {

using protocol::RequestCode;

/// Looks things up in all users, the configuration's among them. Only a super user sees secrets,
/// which RocketMQ's proxy needs to check its own clients.
class Directory {
 public:
  Directory(const Accounts& stored, const std::optional<Account>& own, bool shows_secrets)
      : stored_(stored), own_(own), shows_secrets_(shows_secrets) {}

  Result<std::string> answer(RequestCode code, const protocol::UserQueryRequest& request) const {
    if (code == RequestCode::auth_list_user) return list_users(request);
    if (code == RequestCode::auth_list_acl) return list_acls(request);
    if (code == RequestCode::auth_get_user) {
      if (request.user.empty()) return pass_on(protocol::check_user_name(request.user));
      const Account* account = find(request.user);
      return account != nullptr ? write_json(details_of(*account)) : "";
    }
    const auto user = protocol::user_in(request.subject);
    if (!user) return pass_on(user);
    const Account* account = find(*user);
    if (account == nullptr) {
      return fail(protocol::ResponseCode::no_permission, "there is no such user");
    }
    return account->entries.empty() ? "" : write_json(protocol::Acl{*user, account->entries});
  }

 private:
  const Account* find(const std::string& user) const { return find_account(own_, stored_, user); }

  protocol::UserDetails details_of(const Account& account) const {
    protocol::UserDetails details = account.details();
    if (!shows_secrets_) details.secret.reset();
    return details;
  }

  std::string list_users(const protocol::UserQueryRequest& request) const {
    std::vector<protocol::UserDetails> users;
    if (own_) users.push_back(details_of(*own_));
    for (const Account& account : stored_) {
      if (find(account.name) == &account) users.push_back(details_of(account));
    }
    std::erase_if(users, [&](const auto& user) {
      return !absl::StrContains(user.name, request.user_filter);
    });
    return users.empty() ? "" : protocol::write_json(users);
  }

  std::string list_acls(const protocol::UserQueryRequest& request) const {
    std::vector<protocol::Acl> acls;
    for (const Account& account : stored_) {
      if (!absl::StrContains(protocol::subject_of(account.name), request.subject_filter)) continue;
      protocol::Acl acl{account.name, account.entries};
      std::erase_if(acl.entries, [&](const protocol::AclEntry& entry) {
        return !absl::StrContains(entry.resource.text(), request.resource_filter);
      });
      if (!acl.entries.empty()) acls.push_back(std::move(acl));
    }
    return acls.empty() ? "" : protocol::write_json(acls);
  }

  const Accounts& stored_;
  const std::optional<Account>& own_;
  const bool shows_secrets_;
};

}  // namespace

void UserAdmin::register_with(protocol::Router& router) {
  if (!options_.access.enabled) return;
  router.add<protocol::CreateUserRequest>(*this);
  router.add<protocol::UpdateUserRequest>(*this);
  router.add<protocol::DeleteUserRequest>(*this);
  router.add<protocol::CreateAclRequest>(*this);
  router.add<protocol::UpdateAclRequest>(*this);
  router.add<protocol::DeleteAclRequest>(*this);
  router.add<protocol::ImportUsersRequest>(*this);
  router.add<protocol::GetUserRequest>(*this);
  router.add<protocol::ListUsersRequest>(*this);
  router.add<protocol::GetAclRequest>(*this);
  router.add<protocol::ListAclsRequest>(*this);
  router.add<protocol::CopyUsersRequest>(*this);
}

Task<Result<protocol::CopyUsersResponse>> UserAdmin::handle(const protocol::Caller& caller,
                                                            protocol::CopyUsersRequest request) {
  co_return co_await call_on(broker::catalog_core, table_, &UserTable::copy_for,
                             caller.connection().id(), std::move(request));
}

Task<Result<protocol::BodyResponse>> UserAdmin::answer(RequestCode code,
                                                       protocol::UserQueryRequest request) {
  const SharedAccounts stored = table_.accounts();
  const std::optional<Account> own = own_account(options_);
  const Directory directory(*stored, own, doormen_.local().is_super(request.signer));
  auto body = co_await run_blocking([&] { return directory.answer(code, request); });
  if (!body) co_return pass_on(body);
  co_return protocol::BodyResponse{std::move(*body)};
}

}  // namespace ramjet::access
