#include "broker/access/accounts.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "protocol/codes.h"
#include "protocol/names.h"
#include "protocol/text.h"

namespace ramjet::access {
namespace {

using protocol::AclEntry;
using protocol::ResponseCode;

constexpr std::size_t max_secret_bytes = 1'024;
constexpr std::size_t max_sources = 100;

/// Patterns first, then exact names in order.
auto place_of(const AclEntry& entry) {
  const protocol::Resource& resource = entry.resource;
  return std::tuple(!resource.is_prefix, resource.kind, std::string_view(resource.name),
                    entry.policy, entry.allows, entry.actions);
}

/// The higher wins.
auto rank_of(const AclEntry& entry) {
  const protocol::Resource& resource = entry.resource;
  return std::tuple(entry.policy == protocol::Policy::custom, !resource.is_prefix,
                    resource.name.size(), resource.kind != protocol::ResourceKind::any,
                    !entry.allows);
}

}  // namespace

Result<void> tidy(Account& account) {
  if (auto named = protocol::check_user_name(account.name); !named) return named;
  const auto refuse = [&](std::string_view cause) {
    return fail(ResponseCode::invalid_parameter, "user {} {}", account.name, cause);
  };
  if (account.secret.empty() || account.secret.size() > max_secret_bytes) {
    return refuse(fmt::format("needs a secret of 1 to {} bytes", max_secret_bytes));
  }
  // JSON on the way here would have changed it.
  if (protocol::has_lost_characters(account.secret)) {
    return refuse("needs a secret that is UTF-8 text");
  }
  if (account.entries.size() > max_acl_entries) {
    return refuse(fmt::format("may have {} entries in its ACL at most", max_acl_entries));
  }
  for (const AclEntry& entry : account.entries) {
    if (entry.sources.size() <= max_sources) continue;
    return refuse(fmt::format("may have {} addresses in an entry at most", max_sources));
  }
  std::ranges::sort(account.entries, {}, place_of);
  return {};
}

Result<Accounts> tidied(std::vector<Account> accounts) {
  if (accounts.size() > max_accounts) {
    return fail(ResponseCode::invalid_parameter, "there may be {} users at most", max_accounts);
  }
  for (Account& account : accounts) {
    if (const auto sound = tidy(account); !sound) return pass_on(sound);
  }
  std::ranges::sort(accounts, {}, &Account::name);
  const auto twin = std::ranges::adjacent_find(accounts, {}, &Account::name);
  if (twin == accounts.end()) return accounts;
  return fail(ResponseCode::invalid_parameter, "user {} is there twice", twin->name);
}

const Account* find_account(const Accounts& accounts, std::string_view name) {
  const auto found = std::ranges::lower_bound(accounts, name, std::less(), &Account::name);
  return found != accounts.end() && found->name == name ? &*found : nullptr;
}

const Account* find_account(const std::optional<Account>& own, const Accounts& stored,
                            std::string_view name) {
  return own && own->name == name ? &*own : find_account(stored, name);
}

bool has_right(const Account& account, const Need& need, const SocketAddress& client) {
  const AclEntry* decisive = nullptr;
  const auto weigh = [&](const AclEntry& entry) {
    const bool applies = (entry.actions & need.actions) != 0 &&
                         (entry.sources.empty() || is_in_any(entry.sources, client));
    if (applies && (decisive == nullptr || rank_of(entry) > rank_of(*decisive))) decisive = &entry;
  };

  auto next = account.entries.begin();
  for (; next != account.entries.end() && next->resource.is_prefix; ++next) {
    const protocol::Resource& pattern = next->resource;
    const bool is_of_kind =
        pattern.kind == need.kind || pattern.kind == protocol::ResourceKind::any;
    if (is_of_kind && !need.is_by_name_only && need.name.starts_with(pattern.name)) weigh(*next);
  }
  const auto resource_of = [](const AclEntry& entry) {
    return std::pair(entry.resource.kind, std::string_view(entry.resource.name));
  };
  const std::pair wanted(need.kind, need.name);
  next = std::ranges::lower_bound(next, account.entries.end(), wanted, {}, resource_of);
  for (; next != account.entries.end() && resource_of(*next) == wanted; ++next) weigh(*next);
  return decisive != nullptr && decisive->allows;
}

}  // namespace ramjet::access
