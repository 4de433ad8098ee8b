#include "broker/access/doorman.h"

#include <fmt/format.h>

#include "broker/access/needs.h"
#include "protocol/code_names.h"
#include "protocol/greeting.h"
#include "protocol/properties.h"
#include "protocol/record.h"
#include "protocol/signature.h"
#include "protocol/text.h"

namespace ramjet::access {
namespace {

using protocol::Attempt;

/// Collects the first right that an account lacks, in words.
struct Lack {
  void operator()(const Need& need) const {
    if (!text.empty() || has_right(account, need, client)) return;
    const protocol::Resource resource{need.kind, std::string(need.name), false};
    text = fmt::format("it needs {} on {}{}", fmt::join(protocol::names_of(need.actions), " or "),
                       protocol::excerpt(resource.text()), need.is_by_name_only ? ", by name" : "");
  }

  const Account& account;
  const SocketAddress& client;
  /// A Demand calls it through a const reference.
  mutable std::string text{};
};

std::string_view topic_of(const protocol::RecordView& record) {
  const std::string_view real =
      protocol::Properties(record.properties).find(protocol::property::real_topic);
  return holds_for_others(record.topic) && !real.empty() ? real : record.topic;
}

class RecordClearance final : public protocol::Clearance {
 public:
  RecordClearance(Account account, const Attempt& attempt, protocol::Actions actions,
                  broker::Catalog& catalog)
      : account_(std::move(account)),
        client_(attempt.client),
        errand_(attempt.errand),
        actions_(actions),
        catalog_(catalog) {}

  Result<void> check(const protocol::RecordView& record) const override {
    const Lack lack{account_, client_};
    Resources(catalog_.view(), lack).on_topic(actions_, topic_of(record));
    if (lack.text.empty()) return {};
    return Attempt{account_.name, client_, errand_}.refuse(lack.text);
  }

 private:
  const Account account_;
  const SocketAddress client_;
  const std::string errand_;
  const protocol::Actions actions_;
  broker::Catalog& catalog_;
};

}  // namespace

std::optional<Account> own_account(const broker::Options& options) {
  const auto& [user, secret] = options.security.credentials;
  if (secret.empty()) return std::nullopt;
  return Account{.name = user, .secret = secret, .is_super = true};
}

bool Doorman::is_super(std::string_view user) const {
  const Account* account = find(user);
  return account != nullptr && account->is_super;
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

  const Lack lack{*account, client};
  const auto declared = declare_needs(request, options_.cluster, Resources(catalog_.view(), lack));
  if (!declared) return pass_on(declared);
  if (declared->is_for_super_users) {
    return Attempt{user, client, errand()}.refuse("this is for super users");
  }
  if (!options_.access.acls) return nullptr;
  if (!lack.text.empty()) return Attempt{user, client, errand()}.refuse(lack.text);
  if (declared->on_records == 0) return nullptr;
  return std::make_shared<RecordClearance>(*account, Attempt{user, client, errand()},
                                           declared->on_records, catalog_);
}

std::optional<http::Response> Doorman::turn_away(const http::Request& visitor) const {
  const auto answer = [](int status, const Failure& refusal) {
    return http::Response{status, refusal.value().message + "\n"};
  };
  if (protocol::tls_mode(options_.security) == TlsMode::enforcing && !visitor.is_encrypted) {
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

  const Lack lack{*account, visitor.peer};
  lack({protocol::action::get, protocol::ResourceKind::cluster, options_.cluster});
  if (!lack.text.empty()) return answer(401, attempt.refuse(lack.text));
  if (visitor.path != "/api/messages") return std::nullopt;
  return answer(403, attempt.refuse("only super users see messages here"));
}

}  // namespace ramjet::access
