#pragma once

#include <optional>

#include "broker/access/accounts.h"
#include "broker/catalog/catalog.h"
#include "protocol/guard.h"
#include "runtime/http.h"

namespace ramjet::access {

/// The super user of the configuration, if that has a secret. It is never stored.
std::optional<Account> own_account(const broker::Options& options);

/// Authenticates and authorizes each request that reaches one core.
class Doorman final : public protocol::Guard {
 public:
  Doorman(const broker::Options& options, broker::Catalog& catalog)
      : options_(options), catalog_(catalog), own_(own_account(options)) {}

  void adopt(SharedAccounts accounts) { accounts_ = std::move(accounts); }

  bool is_super(std::string_view user) const;

  Result<protocol::SharedClearance> admit(const protocol::Frame& request,
                                          const SocketAddress& client) override;

  /// Yields the answer to a visitor who may not see the console, or that part of it.
  std::optional<http::Response> turn_away(const http::Request& visitor) const;

 private:
  const Account* find(std::string_view user) const { return find_account(own_, *accounts_, user); }

  const broker::Options& options_;
  broker::Catalog& catalog_;
  const std::optional<Account> own_;
  SharedAccounts accounts_ = std::make_shared<Accounts>();
};

}  // namespace ramjet::access
