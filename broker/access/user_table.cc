#include "broker/access/user_table.h"

#include <algorithm>

#include "broker/role/refusal.h"
#include "protocol/code_names.h"
#include "protocol/proof.h"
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
  if (const std::string& file = options_.access.import; options_.access.enabled && !file.empty()) {
    log::info("{} {}",
              first.is_saved ? "the store has users already, so none are imported from"
                             : "importing the users in",
              file);
  }
  if (!first.is_saved && !first.accounts.empty())
    co_return co_await become(std::move(first.accounts));
  version_ = first.is_saved ? 1 : 0;
  accounts_ = std::make_shared<Accounts>(std::move(first.accounts));
  co_await doormen_.call_all(&Doorman::adopt, accounts_);
  co_return {};
}

Task<Result<void>> UserTable::change(protocol::RequestCode code,
                                     protocol::UserChangeRequest request) {
  const Doorman& doorman = doormen_.local();
  if (doorman.is_super(request.signer) && !request.on_behalf_of.empty()) {
    request.signer = request.on_behalf_of;
  }
  const bool is_by_super_user = doorman.is_super(request.signer);
  Change change{code, std::move(request), is_by_super_user, own_account(options_)};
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
  const broker::ReplicationOptions& replication = options_.replication;
  std::set<std::int64_t> holders{options_.id};
  // Just after an election, the replicas have yet to connect.
  for (const Instant deadline = now() + replica_timeout; now() < deadline;
       co_await sleep_for(50ms)) {
    Gate telling;
    for (const auto& [connection, replica] : std::map(replicas_)) {
      if (!holders.contains(replica.id))
        telling.spawn(tell(connection, replica.id, deadline, &holders));
    }
    co_await telling.drain();
    if (!replication.waits_for_replicas()) co_return {};

    // An election compares logs, and would not notice that its winner lacks this.
    const std::vector<std::int64_t> electable = co_await group_.electable();
    if (std::ssize(holders) >= replication.min_in_sync &&
        std::ranges::all_of(electable, [&](std::int64_t id) { return holders.contains(id); })) {
      co_return {};
    }
  }
  co_return fail(protocol::ResponseCode::slave_not_available,
                 "the change is in effect, but on too few replicas to outlast this master; make it "
                 "again to be sure");
}

Task<void> UserTable::tell(protocol::ConnectionId replica, std::int64_t id, Instant deadline,
                           std::set<std::int64_t>* holders) {
  const auto reply =
      co_await server_.exchange(replica, protocol::UsersChangedRequest{}, deadline - now());
  if (reply && reply->code() == protocol::ResponseCode::success) holders->insert(id);
}

Task<Result<protocol::CopyUsersResponse>> UserTable::copy_for(protocol::ConnectionId replica,
                                                              protocol::CopyUsersRequest request) {
  std::erase_if(replicas_,
                [](const auto& one) { return one.second.asked < now() - replica_lifetime; });
  replicas_[replica] = {request.broker_id, now()};
  protocol::CopyUsersResponse copy{version_};
  if (version_ == 0 || version_ == request.version) co_return std::move(copy);
  co_return co_await run_blocking([&, accounts = accounts_] {
    copy.body = to_json(*accounts);
    copy.proof = proof_for(request.nonce, copy.body);
    return std::move(copy);
  });
}

std::string UserTable::proof_for(const std::string& nonce, const std::string& body) const {
  return protocol::proof_of("users" + nonce + body, options_.security.credentials.secret);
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
  const protocol::CopyUsersRequest request{
      .broker_id = options_.id, .version = masters_version_, .nonce = protocol::new_nonce()};
  const auto copy = co_await master.call(request, broker::Source::call_timeout);
  // A group turns access control on replicas first.
  if (!copy && copy.error().code == protocol::ResponseCode::request_code_not_supported)
    co_return {};
  if (!copy) co_return pass_on(copy, context);
  if (copy->body.empty()) co_return {};

  auto accounts = co_await run_blocking([&]() -> Result<Accounts> {
    if (protocol::is_same_secret(copy->proof, proof_for(request.nonce, copy->body))) {
      return protocol::parse_accounts(copy->body).and_then(tidied);
    }
    return fail(std::errc::permission_denied,
                "they are not from a broker that has this one's secret");
  });
  if (!accounts) co_return pass_on(accounts, context);
  if (version_ == 0 || *accounts != *accounts_) {
    log::info("taking the master's {} in place of the {} here",
              protocol::counted(std::ssize(*accounts), "user"), accounts_->size());
    if (auto saved = co_await become(std::move(*accounts)); !saved) co_return saved;
  }
  masters_version_ = copy->version;
  co_return {};
}

}  // namespace ramjet::access
