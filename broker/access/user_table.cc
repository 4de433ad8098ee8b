#include "broker/access/user_table.h"

#include "broker/role/refusal.h"
#include "protocol/code_names.h"
#include "protocol/text.h"
#include "runtime/blocking.h"
#include "runtime/log.h"

namespace ramjet::access {
namespace {

/// Tools give up after three seconds, and an elected group drops a silent replica sooner than this.
constexpr Duration replica_timeout = 2s;
/// A replica asks at least twice as often.
constexpr Duration replica_lifetime = 60s;

}  // namespace

Task<Result<void>> UserTable::start(FirstAccounts first) {
  if (!first.is_saved && !options_.access.import.empty()) {
    log::info("imported the users in {}, which is not read again", options_.access.import);
  }
  if (!first.is_saved) co_return co_await become(std::move(first.accounts));
  accounts_ = std::make_shared<Accounts>(std::move(first.accounts));
  co_await doormen_.call_all(&Doorman::adopt, accounts_);
  co_return {};
}

Task<Result<void>> UserTable::change(protocol::RequestCode code,
                                     protocol::UserChangeRequest request) {
  const auto is_super = [this](const std::string& user) {
    const Account* account = doormen_.local().find(user);
    return account != nullptr && account->is_super;
  };
  if (is_super(request.signer) && !request.on_behalf_of.empty()) {
    request.signer = request.on_behalf_of;
  }
  const bool is_by_super_user = is_super(request.signer);
  Change change{code, std::move(request), is_by_super_user,
                own_account(options_).value_or(Account()).name};
  if (!standing_.is_master() && !follows_rocketmq_) {
    co_return co_await pass_to_master(std::move(change));
  }
  auto done = co_await change_here(std::move(change));
  if (done) done = co_await tell_replicas();
  co_return done;
}

Task<Result<void>> UserTable::change_here(Change change) {
  const Semaphore::Permit alone = co_await changing_.acquire();
  auto after = co_await run_blocking([&] { return changed(*accounts_, change); });
  if (!after) co_return pass_on(after);
  if (*after == *accounts_) co_return {};
  if (auto saved = co_await become(std::move(*after)); !saved) co_return saved;

  const protocol::UserChangeRequest& request = change.request;
  const std::string target = request.user + request.subject;
  log::info("user {} has done {}{}", request.signer, name_of(change.code),
            target.empty() ? "" : " for " + protocol::excerpt(target));
  co_return {};
}

Task<Result<void>> UserTable::become(Accounts accounts) {
  if (auto saved = co_await save_accounts(options_, accounts); !saved) co_return saved;
  accounts_ = std::make_shared<Accounts>(std::move(accounts));
  ++version_;
  co_await doormen_.call_all(&Doorman::adopt, accounts_);
  co_return {};
}

Task<Result<void>> UserTable::tell_replicas() {
  std::int32_t holders = 1;
  Gate telling;
  for (const auto& [replica, asked] : std::map(replicas_)) telling.spawn(tell(replica, &holders));
  co_await telling.drain();

  const broker::ReplicationOptions& replication = options_.replication;
  if (!replication.waits_for_replicas() || holders >= replication.min_in_sync) co_return {};
  co_return fail(protocol::ResponseCode::slave_not_available,
                 "the change is in effect, but on too few replicas to outlast this master; make it "
                 "again to be sure");
}

Task<void> UserTable::tell(protocol::ConnectionId replica, std::int32_t* confirmations) {
  const auto reply =
      co_await server_.exchange(replica, protocol::UsersChangedRequest{}, replica_timeout);
  if (reply && reply->code() == protocol::ResponseCode::success) ++*confirmations;
}

Task<Result<protocol::CopyUsersResponse>> UserTable::copy_for(protocol::ConnectionId replica,
                                                              std::int64_t its_version) {
  std::erase_if(replicas_, [](const auto& one) { return one.second < now() - replica_lifetime; });
  replicas_[replica] = now();
  protocol::CopyUsersResponse copy{version_};
  if (its_version != version_) {
    copy.body = co_await run_blocking([accounts = accounts_] { return to_json(*accounts); });
  }
  co_return std::move(copy);
}

Task<Result<void>> UserTable::pass_to_master(Change change) {
  if (master_ == nullptr) co_return broker::replica_takes_no("changes to users");
  change.request.on_behalf_of = std::exchange(change.request.signer, "");
  const auto reply = co_await master_->exchange(std::move(change.request),
                                                broker::Source::call_timeout, change.code);
  if (!reply) co_return pass_on(reply, "cannot pass the change on to the master");
  if (reply->code() != protocol::ResponseCode::success) co_return reply->as_failure();
  co_return {};
}

void UserTable::serve_master_with(protocol::Router& router) {
  if (!options_.access.enabled) return;
  router.add<protocol::UsersChangedRequest>(*this);
  router.on_close([this](protocol::ConnectionId closed) {
    if (master_ != nullptr && master_->id() == closed) master_ = nullptr;
  });
}

Task<Result<void>> UserTable::fetch(const broker::Source& master) {
  follows_rocketmq_ = !master.is_ramjet;
  if (!options_.access.enabled || follows_rocketmq_ || !master.connection.is_open()) co_return {};
  if (master.is_new) {
    const Semaphore::Permit between_copies = co_await changing_.acquire();
    masters_version_ = 0;
    master_ = master.connection.is_open() ? &master.connection : nullptr;
  }
  co_return co_await copy_from(master.connection);
}

Task<Result<void>> UserTable::handle(const protocol::Caller& master,
                                     protocol::UsersChangedRequest /*request*/) {
  co_return co_await copy_from(master.connection());
}

/// One at a time, so that an older copy never follows a newer.
Task<Result<void>> UserTable::copy_from(protocol::Connection& master) {
  constexpr std::string_view context = "cannot copy the users";
  const Semaphore::Permit alone = co_await changing_.acquire();
  const auto copy = co_await master.call(protocol::CopyUsersRequest{.version = masters_version_},
                                         broker::Source::call_timeout);
  // A group turns access control on replicas first.
  if (!copy && copy.error().code == protocol::ResponseCode::request_code_not_supported)
    co_return {};
  if (!copy) co_return pass_on(copy, context);
  if (copy->body.empty()) co_return {};

  auto accounts =
      co_await run_blocking([&] { return protocol::parse_accounts(copy->body).and_then(tidied); });
  if (!accounts) co_return pass_on(accounts, context);
  if (*accounts != *accounts_) {
    if (auto saved = co_await become(std::move(*accounts)); !saved) co_return saved;
  }
  masters_version_ = copy->version;
  co_return {};
}

}  // namespace ramjet::access
