#include "broker/access/changes.h"

#include <algorithm>
#include <set>

#include "protocol/names.h"
#include "runtime/assert.h"

namespace ramjet::access {
namespace {

using protocol::AclEntry;
using protocol::ResponseCode;

Failure only_for_super_users() {
  return fail(ResponseCode::no_permission, "only a super user may make or change a super user");
}

class Editor {
 public:
  Editor(Accounts& accounts, const Change& change)
      : accounts_(accounts), change_(change), request_(change.request) {}

  Result<void> apply() {
    switch (change_.code) {
      using enum protocol::RequestCode;
      case auth_create_user:
        return details().and_then([this](const auto& user) { return create_user(user); });
      case auth_update_user:
        return details().and_then([this](const auto& user) { return update_user(user); });
      case auth_delete_user:
        return delete_user();
      case auth_create_acl:
      case auth_update_acl:
        return merge_acl();
      case auth_delete_acl:
        return delete_acl();
      default:
        RAMJET_ASSERT(change_.code == import_users);
        return add_missing_users();
    }
  }

 private:
  /// The header's name wins.
  Result<protocol::UserDetails> details() const {
    auto user = protocol::parse_user(request_.body);
    if (user) user->name = request_.user;
    if (user && user->is_super == true && !change_.is_by_super_user) return only_for_super_users();
    return user;
  }

  bool is_own(const std::string& name) const { return change_.own && change_.own->name == name; }

  /// `mqadmin copyUser` sets every user that it has listed.
  bool restates_own(const protocol::UserDetails& user) const {
    return is_own(user.name) && change_.is_by_super_user && user.secret == change_.own->secret &&
           user.is_super != false && user.is_enabled != false;
  }

  /// Null if there is none.
  Result<Account*> open(const std::string& name) {
    if (const auto named = protocol::check_user_name(name); !named) return pass_on(named);
    if (is_own(name)) {
      return fail(ResponseCode::no_permission,
                  "user {} is access.user, and changes only with the configuration", name);
    }
    auto* account = const_cast<Account*>(find_account(accounts_, name));
    if (account && account->is_super && !change_.is_by_super_user) return only_for_super_users();
    return account;
  }

  Result<Account*> open_existing(const std::string& name) {
    auto account = open(name);
    if (!account || *account != nullptr) return account;
    return fail(ResponseCode::no_permission, "there is no user {}", name);
  }

  Result<void> create_user(const protocol::UserDetails& user) {
    if (restates_own(user)) return {};
    const auto known = open(user.name);
    if (!known) return pass_on(known);
    Account fresh = Account::from(user);
    if (*known == nullptr) {
      accounts_.push_back(std::move(fresh));
      return {};
    }
    fresh.entries = (*known)->entries;
    if (fresh == **known) return {};
    return fail(ResponseCode::no_permission, "user {} exists already", user.name);
  }

  Result<void> update_user(const protocol::UserDetails& user) {
    if (restates_own(user)) return {};
    return open_existing(user.name).map([&](Account* account) {
      account->secret = user.secret.value_or(account->secret);
      account->is_super = user.is_super.value_or(account->is_super);
      account->is_enabled = user.is_enabled.value_or(account->is_enabled);
    });
  }

  Result<void> delete_user() {
    return open(request_.user).map([&](const Account* account) {
      if (account != nullptr) accounts_.erase(accounts_.begin() + (account - accounts_.data()));
    });
  }

  /// The new entries replace those of their policy and resource.
  Result<void> merge_acl() {
    auto acl = protocol::parse_acl(request_.body);
    if (!acl) return pass_on(acl);
    if (acl->entries.empty()) return fail(ResponseCode::invalid_parameter, "the ACL has no entry");
    const auto user = acl->user.empty() ? protocol::user_in(request_.subject) : acl->user;
    const auto account = user ? open_existing(*user) : pass_on(user);
    if (!account) return pass_on(account);

    const auto key_of = [](const AclEntry& entry) {
      return std::pair(entry.policy, entry.resource.text());
    };
    std::set<std::pair<protocol::Policy, std::string>> replaced;
    for (const AclEntry& entry : acl->entries) replaced.insert(key_of(entry));
    std::vector<AclEntry>& entries = (*account)->entries;
    std::erase_if(entries, [&](const AclEntry& old) { return replaced.contains(key_of(old)); });
    std::ranges::move(acl->entries, back_inserter(entries));
    return {};
  }

  Result<void> delete_acl() {
    const auto user = protocol::user_in(request_.subject);
    const auto account = user ? open_existing(*user) : pass_on(user);
    if (!account) return pass_on(account);
    if (request_.resource.empty()) {
      (*account)->entries.clear();
      return {};
    }
    const auto policy = protocol::parse_policy(request_.policy_type);
    if (!policy) return pass_on(policy);
    return protocol::Resource::parse(request_.resource).map([&](const auto& resource) {
      std::erase_if((*account)->entries, [&](const AclEntry& entry) {
        return entry.policy == *policy && entry.resource == resource;
      });
    });
  }

  Result<void> add_missing_users() {
    if (!change_.is_by_super_user) return only_for_super_users();
    auto offered = protocol::parse_accounts(request_.body);
    if (!offered) return pass_on(offered);
    std::erase_if(*offered, [&](const Account& account) {
      return is_own(account.name) || find_account(accounts_, account.name) != nullptr;
    });
    std::ranges::move(*offered, back_inserter(accounts_));
    return {};
  }

  Accounts& accounts_;
  const Change& change_;
  const protocol::UserChangeRequest& request_;
};

}  // namespace

Result<Accounts> changed(Accounts accounts, const Change& change) {
  if (const auto applied = Editor(accounts, change).apply(); !applied) return pass_on(applied);
  return tidied(std::move(accounts));
}

}  // namespace ramjet::access
