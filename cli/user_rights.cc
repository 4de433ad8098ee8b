// Changing the entries of a user's ACL.

#include <absl/strings/str_split.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/user_job.h"
#include "config/value.h"
#include "protocol/names.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class RightsJob : public UserJob {
 public:
  Flag resources_argument() {
    return {.names = "RESOURCE",
            .help = "Such as Topic:orders, 'Group:billing*', 'Cluster:*' or '*'",
            .accept =
                [this](std::string_view text) {
                  return Resource::parse(text).map([&](auto one) { resources_.push_back(one); });
                },
            .required = true,
            .repeats = true};
  }

  Flag policy_flag() {
    return switch_flag("--default", "Mean the entries that count only where no other matches",
                       is_fallback_);
  }

 protected:
  Policy policy() const { return is_fallback_ ? Policy::fallback : Policy::custom; }

  std::vector<Resource> resources_;

 private:
  bool is_fallback_ = false;
};

class SetRights final : public RightsJob {
 public:
  explicit SetRights(bool allows) : entry_{.allows = allows} {}

  std::vector<Flag> flags() {
    const auto take_actions = [this](std::string_view text) {
      return parse_actions(absl::StrSplit(std::string(text), ',')).map([&](Actions actions) {
        entry_.actions = actions;
      });
    };
    const auto take_sources = [this](std::string_view text) -> Result<void> {
      const auto taken = config::networks(entry_.sources).set(text);
      if (taken && entry_.sources.empty()) return fail(Exit::usage, "it is empty");
      return taken;
    };
    return {
        user_argument(),
        required(
            {"ACTIONS", "", "Any of Pub,Sub,Create,Update,Delete,Get,List,All", "", take_actions}),
        resources_argument(),
        {"--from", "ADDRESSES", "Only for clients there, such as 10.0.0.0/8,::1", "", take_sources},
        policy_flag(),
        cluster_flag(cluster_name)};
  }

  Task<Result<void>> run(Cluster& cluster) override {
    for (const Resource& resource : resources_) {
      if (!resource.name.starts_with(retry_topic_prefix)) continue;
      co_return fail(Exit::usage, "a retry topic counts as its group: name Group:{}",
                     resource.name.substr(retry_topic_prefix.size()));
    }
    if (auto exists = co_await find_masters_and_user(cluster); !exists) co_return exists;
    Acl acl{user};
    entry_.policy = policy();
    for (const Resource& resource : resources_)
      acl.entries.emplace_back(entry_).resource = resource;
    co_return co_await tell_masters(
        cluster, CreateAclRequest{{.subject = subject_of(user), .body = write_json(acl)}},
        "updated");
  }

 private:
  AclEntry entry_;
};

class RevokeRights final : public RightsJob {
 public:
  Task<Result<void>> run(Cluster& cluster) override {
    auto done = co_await find_masters_and_user(cluster);
    if (done) done = co_await check_entries_exist(cluster);
    for (const Resource& resource : resources_) {
      if (!done) break;
      const DeleteAclRequest request{{.subject = subject_of(user),
                                      .policy_type = std::string(name_of(policy())),
                                      .resource = resource.text()}};
      done = co_await tell_masters(cluster, request, "updated");
    }
    co_return done;
  }

 private:
  /// A slip of the pen must not pass for a right taken away.
  Task<Result<void>> check_entries_exist(Cluster& cluster) const {
    std::vector<Resource> unseen = resources_;
    for (const Target& master : masters_) {
      const auto answer =
          co_await cluster.call(master.address, GetAclRequest{{.subject = subject_of(user)}});
      if (answer && answer->body.empty()) continue;
      const auto acl = answer ? parse_acl(answer->body) : pass_on(answer);
      if (!acl) co_return pass_on(acl);
      for (const AclEntry& entry : acl->entries) {
        if (entry.policy == policy()) std::erase(unseen, entry.resource);
      }
    }
    if (unseen.empty()) co_return Result<void>();
    co_return fail(Exit::not_found, "user {0} has no {1} entry for {2}; see `ramjet user show {0}`",
                   user, name_of(policy()), unseen.front().text());
  }
};

}  // namespace

Command user_allow_command() {
  const auto job = std::make_shared<SetRights>(true);
  return cluster_job_command(
      job, {.name = "allow",
            .summary = "Give a user rights, in place of its entries for those resources",
            .footer = "A producer needs Pub on its topic; a consumer, Sub on its topic and its "
                      "group.\n\n"
                      "Examples:\n"
                      "  ramjet user allow shop Pub Topic:orders --from 10.0.0.0/8\n"
                      "  ramjet user allow billing Sub Topic:orders 'Group:billing*'\n"
                      "  ramjet user allow monitor Get '*'",
            .flags = job->flags()});
}

Command user_deny_command() {
  const auto job = std::make_shared<SetRights>(false);
  return cluster_job_command(
      job, {.name = "deny",
            .summary = "Make an exception to a user's wider rights",
            .footer = "Of the entries that match a request, the most specific decides. This "
                      "replaces the user's\nentries for those resources.\n\n"
                      "Example:\n"
                      "  ramjet user deny billing All Topic:payroll",
            .flags = job->flags()});
}

Command user_revoke_command() {
  const auto job = std::make_shared<RevokeRights>();
  return cluster_job_command(
      job, {.name = "revoke",
            .summary = "Remove a user's entries for some resources, allowing and denying alike",
            .footer = "Example:\n  ramjet user revoke billing Topic:orders",
            .flags = {job->user_argument(), job->resources_argument(), job->policy_flag(),
                      cluster_flag(job->cluster_name)}});
}

}  // namespace ramjet::cli
