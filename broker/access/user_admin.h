#pragma once

#include "broker/access/user_table.h"

namespace ramjet::access {

/// Serves the requests about users and ACLs, for all cores.
class UserAdmin {
 public:
  UserAdmin(const broker::Options& options, UserTable& table, PerCore<Doorman>& doormen)
      : options_(options), table_(table), doormen_(doormen) {}

  /// With access control off it adds none, so that nobody can plant a user for later.
  void register_with(protocol::Router& router);

  template <protocol::RequestCode code>
  Task<Result<void>> handle(protocol::UserChange<code> request) {
    co_return co_await call_on(broker::catalog_core, table_, &UserTable::change, code,
                               protocol::UserChangeRequest(std::move(request)));
  }

  template <protocol::RequestCode code>
  Task<void> handle(const protocol::Caller& caller, protocol::UserQuery<code> request) {
    co_await caller.reply_in_turn(call_on(broker::catalog_core, *this, &UserAdmin::answer, code,
                                          protocol::UserQueryRequest(std::move(request))));
  }

  Task<Result<protocol::CopyUsersResponse>> handle(const protocol::Caller& caller,
                                                   protocol::CopyUsersRequest request);

 private:
  Task<Result<protocol::BodyResponse>> answer(protocol::RequestCode code,
                                              protocol::UserQueryRequest request);

  const broker::Options& options_;
  UserTable& table_;
  PerCore<Doorman>& doormen_;
};

}  // namespace ramjet::access
