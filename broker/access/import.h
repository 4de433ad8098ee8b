#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "broker/access/accounts.h"

namespace ramjet::access {

struct Import {
  Accounts accounts;
  /// One for each thing that is left behind.
  std::vector<std::string> warnings{};
};

/// Reads what `ramjet user export` wrote, or RocketMQ 4's plain_acl.yml. It blocks. Errors name the
/// file, and quote no secret.
Result<Import> read_import(const std::string& path);

}  // namespace ramjet::access
