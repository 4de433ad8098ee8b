#pragma once

#include <string>
#include <vector>

#include "protocol/bodies/users.h"
#include "protocol/messages/users.h"
#include "tests/broker/held.h"

namespace ramjet::test {

inline const protocol::Credentials admin_login{"admin", "the admin's secret"};

/// Each user's secret follows from its name.
protocol::Credentials login_of(const std::string& user);

/// From words such as "Allow Pub,Sub Topic:orders", then maybe "Default" and addresses.
protocol::AclEntry acl_entry(const std::string& words);

/// A connection that signs its requests.
HeldPeer signed_in(std::uint16_t port, const protocol::Credentials& login);

/// Creates the user, with these entries in place of any that it had.
void set_user(BlockingClient& admin, const std::string& user, const Strings& entries = {});

/// A node with access control on. Starts nothing.
class GuardedNode : public Node {
 public:
  explicit GuardedNode(Settings overrides = {}, const std::string& role = "serve");

  HeldPeer as_admin() const { return signed_in(broker_port, admin_login); }
  HeldPeer as(const std::string& user) const { return signed_in(broker_port, login_of(user)); }
  /// Runs `ramjet` against it as the admin.
  Finished command(Strings arguments, Strings environment = {}) const;
};

/// One that runs, with the topic and the group of a Peer.
struct Guarded : GuardedNode {
  explicit Guarded(Settings overrides = {});
  ~Guarded() { stop(); }

  HeldPeer with_rights(const std::string& user, const Strings& entries);

  HeldPeer admin;
};

void write_text(const std::string& path, const std::string& text);

}  // namespace ramjet::test
