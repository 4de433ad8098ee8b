#pragma once

#include "broker/access/accounts.h"
#include "protocol/messages/users.h"

namespace ramjet::access {

struct Change {
  protocol::RequestCode code{};
  protocol::UserChangeRequest request;
  /// Only a super user may make or touch another.
  bool is_by_super_user = false;
  /// The user of the configuration, which no request can touch.
  std::optional<Account> own;
};

/// Yields the accounts as the change leaves them. Making a change twice does what making it once
/// does, because mqadmin tells a master and each of its replicas.
Result<Accounts> changed(Accounts accounts, const Change& change);

}  // namespace ramjet::access
