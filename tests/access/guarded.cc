#include "tests/access/guarded.h"

#include <absl/strings/str_split.h>

#include <fstream>
#include <span>

#include "protocol/bodies/json_writer.h"

namespace ramjet::test {

protocol::Credentials login_of(const std::string& user) { return {user, "hush-" + user}; }

protocol::AclEntry acl_entry(const std::string& words) {
  const Strings all = absl::StrSplit(words, ' ');
  protocol::AclEntry entry{.resource = protocol::Resource::parse(all.at(2)).value(),
                           .actions = protocol::parse_actions(absl::StrSplit(all[1], ',')).value(),
                           .allows = all[0] == "Allow"};
  for (const std::string& word : std::span(all).subspan(3)) {
    if (word == "Default") {
      entry.policy = protocol::Policy::fallback;
    } else {
      entry.sources.push_back(Network::parse(word).value());
    }
  }
  return entry;
}

HeldPeer signed_in(std::uint16_t port, const protocol::Credentials& login) {
  HeldPeer peer(port);
  peer.credentials = login;
  return peer;
}

void set_user(BlockingClient& admin, const std::string& user, const Strings& entries) {
  using namespace protocol;
  const UserDetails details{.name = user, .secret = login_of(user).secret};
  admin.call(CreateUserRequest{{.user = user, .body = write_json(details)}});
  admin.call(DeleteAclRequest{{.subject = subject_of(user)}});
  Acl acl{user};
  for (const std::string& words : entries) acl.entries.push_back(acl_entry(words));
  if (!entries.empty()) admin.call(CreateAclRequest{{.body = write_json(acl)}});
}

GuardedNode::GuardedNode(Settings overrides, const std::string& role)
    : Node(std::move(overrides), role) {
  write_text(directory / "secret", admin_login.secret + "\n");
  settings.insert({{"access.enabled", "true"}, {"access.secret_file", directory / "secret"}});
}

Finished GuardedNode::command(Strings arguments, Strings environment) const {
  arguments.insert(arguments.end(), {"--secret-file", directory / "secret"});
  environment.push_back("NAMESRV_ADDR=" + loopback(name_server_port));
  return run_program({.arguments = arguments, .environment = environment});
}

Guarded::Guarded(Settings overrides)
    : GuardedNode(std::move(overrides)), admin(signed_in(start(), admin_login)) {
  admin.create_topic();
  admin.create_group();
}

HeldPeer Guarded::with_rights(const std::string& user, const Strings& entries) {
  set_user(admin, user, entries);
  return as(user);
}

void write_text(const std::string& path, const std::string& text) {
  std::ofstream(path, std::ios::binary) << text;
}

}  // namespace ramjet::test
