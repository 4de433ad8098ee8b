#pragma once

#include "protocol/messages/shapes.h"

// Users and their ACLs. The bodies are in bodies/users.h.

namespace ramjet::protocol {

/// Every change has this shape, so that a replica can pass any of them on to its master.
struct UserChangeRequest {
  using Response = Empty;

  std::string signer;
  /// Ramjet's own: whose request a super user is passing on.
  std::string on_behalf_of;
  std::string user;
  std::string subject;
  std::string policy_type;
  std::string resource;
  std::string body;

  static constexpr auto fields() {
    using Self = UserChangeRequest;
    return std::tuple{
        defaulted("AccessKey", &Self::signer),       defaulted("ramjetFor", &Self::on_behalf_of),
        defaulted("username", &Self::user),          defaulted("subject", &Self::subject),
        defaulted("policyType", &Self::policy_type), defaulted("resource", &Self::resource)};
  }
};

template <RequestCode its_code>
struct UserChange : UserChangeRequest {
  static constexpr RequestCode code = its_code;
};

/// The body is a UserDetails.
using CreateUserRequest = UserChange<RequestCode::auth_create_user>;
using UpdateUserRequest = UserChange<RequestCode::auth_update_user>;
using DeleteUserRequest = UserChange<RequestCode::auth_delete_user>;
/// The body is an Acl. The two do the same.
using CreateAclRequest = UserChange<RequestCode::auth_create_acl>;
using UpdateAclRequest = UserChange<RequestCode::auth_update_acl>;
/// Without a resource, all of the subject's entries.
using DeleteAclRequest = UserChange<RequestCode::auth_delete_acl>;
/// The body is a list of accounts. Those whose names are taken are left out.
using ImportUsersRequest = UserChange<RequestCode::import_users>;

/// An answer with no body means that nothing was found.
struct UserQueryRequest {
  using Response = BodyResponse;

  std::string signer;
  std::string user;
  std::string subject;
  // Each is a part of the name.
  std::string user_filter;
  std::string subject_filter;
  std::string resource_filter;

  static constexpr auto fields() {
    using Self = UserQueryRequest;
    return std::tuple{defaulted("AccessKey", &Self::signer),
                      defaulted("username", &Self::user),
                      defaulted("subject", &Self::subject),
                      defaulted("filter", &Self::user_filter),
                      defaulted("subjectFilter", &Self::subject_filter),
                      defaulted("resourceFilter", &Self::resource_filter)};
  }
};

template <RequestCode its_code>
struct UserQuery : UserQueryRequest {
  static constexpr RequestCode code = its_code;
};

using GetUserRequest = UserQuery<RequestCode::auth_get_user>;
using ListUsersRequest = UserQuery<RequestCode::auth_list_user>;
using GetAclRequest = UserQuery<RequestCode::auth_get_acl>;
using ListAclsRequest = UserQuery<RequestCode::auth_list_acl>;

struct CopyUsersResponse {
  std::int64_t version = 0;
  /// Over the request's nonce and the body, since answers are not signed.
  std::string proof{};
  /// A list of accounts; empty if the replica has that version, or the master has never had any.
  std::string body{};

  static constexpr auto fields() {
    using Self = CopyUsersResponse;
    return std::tuple{defaulted("version", &Self::version), defaulted("proof", &Self::proof)};
  }
};

/// From a replica. The master then tells that connection of each change.
struct CopyUsersRequest : BareRequest<RequestCode::copy_users, CopyUsersResponse> {
  std::int64_t broker_id = 0;
  std::int64_t version = 0;
  std::string nonce;

  static constexpr auto fields() {
    using Self = CopyUsersRequest;
    return std::tuple{defaulted("brokerId", &Self::broker_id), defaulted("version", &Self::version),
                      defaulted("nonce", &Self::nonce)};
  }
};

/// To a replica, which answers once it has copied and saved them.
using UsersChangedRequest = BareRequest<RequestCode::users_changed, Empty>;

}  // namespace ramjet::protocol
