#include "broker/access/doorman.h"

#include <fmt/format.h>

#include "broker/catalog/system_topics.h"
#include "protocol/code_names.h"
#include "protocol/properties.h"
#include "protocol/record.h"
#include "protocol/signature.h"
#include "protocol/text.h"
#include "store/holding.h"

namespace ramjet::access {
namespace {

using protocol::Attempt;

std::string lack_of(const Need& need) {
  const protocol::Resource resource{need.kind, std::string(need.name), false};
  return fmt::format("it needs {} on {}", fmt::join(protocol::names_of(need.actions), " or "),
                     protocol::excerpt(resource.text()));
}

/// A message that waits for its time or its commit belongs to the topic that it is for.
std::string_view topic_of(const protocol::RecordView& record) {
  const bool is_held =
      broker::is_internal_topic(record.topic) || record.topic == store::discarded_half_topic;
  const std::string_view real =
      protocol::Properties(record.properties).find(protocol::property::real_topic);
  return is_held && !real.empty() ? real : record.topic;
}

class RecordClearance final : public protocol::Clearance {
 public:
  RecordClearance(Account account, const Attempt& attempt, const Declaration& declaration,
                  broker::Catalog& catalog)
      : account_(std::move(account)),
        client_(attempt.client),
        errand_(attempt.errand),
        actions_(declaration.on_records),
        group_(declaration.group),
        catalog_(catalog) {}

  Result<void> check(const protocol::RecordView& record) const override {
    const Need need = need_on_topic(actions_, topic_of(record), group_, catalog_.view());
    if (has_right(account_, need, client_)) return {};
    return Attempt{account_.name, client_, errand_}.refuse(lack_of(need));
  }

 private:
  const Account account_;
  const SocketAddress client_;
  const std::string errand_;
  const protocol::Actions actions_;
  const std::string group_;
  broker::Catalog& catalog_;
};

}  // namespace

std::optional<Account> own_account(const broker::Options& options) {
  const auto& [user, secret] = options.security.credentials;
  if (secret.empty()) return std::nullopt;
  return Account{.name = user, .secret = secret, .is_super = true};
}

const Account* Doorman::find(std::string_view user) const {
  return own_ && own_->name == user ? &*own_ : find_account(*accounts_, user);
}

Result<protocol::SharedClearance> Doorman::admit(const protocol::Frame& request,
                                                 const SocketAddress& client) {
  const std::string_view user = request.header.find(protocol::user_field);
  const auto errand = [&] { return name_of(request.header.request_code()); };
  const Account* account = find(user);
  if (!protocol::is_signed_with(request, account ? account->secret : std::string_view())) {
    return Attempt{user, client, errand()}.refuse_stranger(account != nullptr);
  }
  if (!account->is_enabled) return Attempt{user, client, errand()}.refuse("it is disabled");
  if (account->is_super) return nullptr;

  const bool has_acls = options_.access.acls;
  std::string lack;
  const auto declared =
      declare_needs(request, options_.cluster, catalog_.view(), [&](const Need& need) {
        if (has_acls && lack.empty() && !has_right(*account, need, client)) lack = lack_of(need);
      });
  if (!declared) return pass_on(declared);
  if (declared->is_for_super_users) lack = "this is for super users";
  if (!lack.empty()) return Attempt{user, client, errand()}.refuse(lack);
  if (!has_acls || declared->on_records == 0) return nullptr;
  return std::make_shared<RecordClearance>(*account, Attempt{user, client, errand()}, *declared,
                                           catalog_);
}

std::optional<http::Response> Doorman::turn_away(const http::Request& visitor) const {
  const auto answer = [](int status, const Failure& refusal) {
    return http::Response{status, refusal.value().message + "\n"};
  };
  const std::shared_ptr<Tls>& tls = options_.security.tls;
  if (tls && tls->options().mode == TlsMode::enforcing && !visitor.is_encrypted) {
    return http::Response{403, "tls.mode is enforcing: ask for the console with https://\n"};
  }
  // Every browser asks like this first.
  if (visitor.user.empty()) return http::Response{401, "log in with a user and its secret\n"};

  const Attempt attempt{visitor.user, visitor.peer, "the console"};
  const Account* account = find(visitor.user);
  if (!protocol::is_same_secret(visitor.password, account ? account->secret : "") || !account) {
    return answer(401, attempt.refuse_stranger(account != nullptr));
  }
  if (!account->is_enabled) return answer(401, attempt.refuse("it is disabled"));
  if (account->is_super || !options_.access.acls) return std::nullopt;

  const Need overview{protocol::action::get, protocol::ResourceKind::cluster, options_.cluster};
  if (!has_right(*account, overview, visitor.peer)) {
    return answer(401, attempt.refuse(lack_of(overview)));
  }
  if (visitor.path != "/api/messages") return std::nullopt;
  return answer(403, attempt.refuse("only super users see messages here"));
}

}  // namespace ramjet::access
