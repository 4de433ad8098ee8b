#pragma once

#include "broker/access/accounts.h"
#include "broker/options.h"
#include "runtime/task.h"

// ramjet/users.json in the store. It keeps no older copy, since falling back to one would bring
// back what has been revoked.

namespace ramjet::access {

struct FirstAccounts {
  Accounts accounts;
  bool is_saved = false;
};

/// Those of the file, or while there is none, those that the configuration starts with. Fails if
/// nobody could manage them. It changes nothing, so call it before the store is taken over.
Task<Result<FirstAccounts>> find_first_accounts(const broker::Options& options);

Task<Result<void>> save_accounts(const broker::Options& options, const Accounts& accounts);

}  // namespace ramjet::access
