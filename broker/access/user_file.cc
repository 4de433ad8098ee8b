#include "broker/access/user_file.h"

#include <algorithm>

#include "broker/access/import.h"
#include "runtime/blocking.h"
#include "runtime/log.h"
#include "runtime/state_file.h"

namespace ramjet::access {
namespace {

std::string users_path(const broker::Options& options) {
  return options.store.dir + "/ramjet/users.json";
}

Task<Result<Accounts>> accounts_to_start_with(const broker::Options& options) {
  Import import;
  if (!options.access.import.empty()) {
    auto read = co_await run_blocking([&] { return read_import(options.access.import); });
    if (!read) co_return pass_on(read, "access.import");
    import = std::move(*read);
  }
  for (const std::string& warning : import.warnings) log::warn("access.import: {}", warning);

  const auto& [user, secret] = options.access.first_user;
  if (!secret.empty() && find_account(import.accounts, user) == nullptr) {
    import.accounts.push_back({.name = user, .secret = secret, .is_super = true});
  }
  co_return tidied(std::move(import.accounts));
}

}  // namespace

Task<Result<FirstAccounts>> find_first_accounts(const broker::Options& options) {
  if (!options.access.enabled) co_return FirstAccounts();
  const auto text = co_await read_state_file(host_disk(), users_path(options));
  if (!text) co_return pass_on(text);
  const bool is_saved = text->has_value();
  auto accounts = is_saved ? protocol::parse_accounts(**text).and_then(tidied)
                           : co_await accounts_to_start_with(options);
  if (!accounts && is_saved) {
    co_return pass_on(accounts,
                      users_path(options) + " is damaged; restore it, from a replica if need be");
  }
  if (!accounts) co_return pass_on(accounts);

  const auto is_in_charge = [](const Account& one) { return one.is_super && one.is_enabled; };
  if (options.security.credentials.secret.empty() &&
      std::ranges::none_of(*accounts, is_in_charge)) {
    co_return fail(std::errc::invalid_argument,
                   "access control is on, and there is no super user: give access.user a secret in "
                   "access.secret_file or RAMJET_SECRET, or name a plain_acl.yml in access.import");
  }
  co_return FirstAccounts{std::move(*accounts), is_saved};
}

Task<Result<void>> save_accounts(const broker::Options& options, const Accounts& accounts) {
  std::string text = co_await run_blocking([&] { return to_json(accounts); });
  if (text.size() > max_accounts_bytes) {
    co_return fail(protocol::ResponseCode::invalid_parameter,
                   "users and ACLs may take {} MiB in all", max_accounts_bytes / 1_MiB);
  }
  co_return co_await replace_state_file(host_disk(), users_path(options), std::move(text),
                                        OpenMode::write_secret);
}

}  // namespace ramjet::access
