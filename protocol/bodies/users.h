#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/network.h"
#include "runtime/result.h"

// The users and ACLs of RocketMQ's ACL 2.0. Parsing fails with invalid_parameter, on any keyword
// that it does not know, and its errors quote no secret.

namespace ramjet::protocol {

class JsonWriter;

/// A set of these bits.
using Actions = std::uint8_t;

namespace action {
inline constexpr Actions pub = 1, sub = 2, create = 4, update = 8, remove = 16, get = 32, list = 64;
inline constexpr Actions all = 255;
}  // namespace action

/// Of names such as "Pub", in any case. At least one.
Result<Actions> parse_actions(const std::vector<std::string>& names);
std::vector<std::string> names_of(Actions actions);

enum class ResourceKind : std::uint8_t { any, cluster, name_space, topic, group };

/// "Topic:orders", "Group:billing*", "Cluster:*" or "*".
struct Resource {
  ResourceKind kind = ResourceKind::any;
  std::string name{};
  bool is_prefix = true;

  static Result<Resource> parse(std::string_view text);
  std::string text() const;

  bool operator==(const Resource&) const = default;
};

/// Fallback entries, RocketMQ's "Default", count only where no custom one matches.
enum class Policy : std::uint8_t { custom, fallback };

/// Empty means custom.
Result<Policy> parse_policy(std::string_view name);
std::string_view name_of(Policy policy);

struct AclEntry {
  Policy policy = Policy::custom;
  Resource resource{};
  Actions actions = 0;
  bool allows = false;
  /// None: any.
  std::vector<Network> sources{};

  bool operator==(const AclEntry&) const = default;
};

struct Acl {
  std::string user;
  std::vector<AclEntry> entries{};
};

/// "User:alice" for "alice", and back.
std::string subject_of(std::string_view user);
Result<std::string> user_in(std::string_view subject);

/// `user` is empty if the text has no subject.
Result<Acl> parse_acl(std::string_view text);
void write_value(JsonWriter& json, const Acl& acl);

/// What a request sets, or an answer tells.
struct UserDetails {
  std::string name;
  std::optional<std::string> secret;
  std::optional<bool> is_super;
  std::optional<bool> is_enabled;
};

Result<UserDetails> parse_user(std::string_view text);
void write_value(JsonWriter& json, const UserDetails& user);

/// A user with its ACL.
struct Account {
  std::string name;
  std::string secret;
  bool is_super = false;
  bool is_enabled = true;
  std::vector<AclEntry> entries{};

  /// With RocketMQ's defaults for what is not told.
  static Account from(const UserDetails& user) {
    return {user.name, user.secret.value_or(""), user.is_super.value_or(false),
            user.is_enabled.value_or(true)};
  }
  UserDetails details() const { return {name, secret, is_super, is_enabled}; }
  bool operator==(const Account&) const = default;
};

/// In name order, from {"format":1,"users":[...],"acls":[...]}, whose lists are RocketMQ's. This is
/// what a broker stores and `ramjet user export` writes.
Result<std::vector<Account>> parse_accounts(std::string_view text);
/// From the bodies of the answers that list all users and all ACLs.
Result<std::vector<Account>> parse_accounts(std::string_view users, std::string_view acls);
std::string to_json(const std::vector<Account>& accounts);

}  // namespace ramjet::protocol
