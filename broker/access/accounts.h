#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "broker/access/resources.h"
#include "protocol/bodies/users.h"
#include "runtime/units.h"

namespace ramjet::access {

using protocol::Account;

/// In name order, and each has passed tidy().
using Accounts = std::vector<Account>;
/// Never changed, so any core may read it.
using SharedAccounts = std::shared_ptr<const Accounts>;

inline constexpr std::size_t max_accounts = 10'000;
inline constexpr std::size_t max_acl_entries = 1'000;
/// As JSON, so that a replica gets them all in one frame.
inline constexpr std::size_t max_accounts_bytes = 8_MiB;

/// Checks it, and puts its entries in the order that has_right() relies on.
Result<void> tidy(Account& account);
/// The same for each, and sorts them.
Result<Accounts> tidied(std::vector<Account> accounts);

const Account* find_account(const Accounts& accounts, std::string_view name);
/// The configuration's user hides a stored one of its name.
const Account* find_account(const std::optional<Account>& own, const Accounts& stored,
                            std::string_view name);

/// Of the entries that match, custom ones go before fallbacks; then the most specific decides, and
/// among equals a denial. With none, it has no right.
bool has_right(const Account& account, const Need& need, const SocketAddress& client);

}  // namespace ramjet::access
