// Showing users and their rights, and never their secrets.

#include "cli/commands.h"
#include "cli/user_job.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

std::vector<std::string> sources_of(const AclEntry& entry) {
  std::vector<std::string> texts;
  for (const Network& source : entry.sources) texts.push_back(source.text());
  return texts;
}

void print_account_json(const std::string& broker, const Account& account) {
  print_json([&](JsonWriter& json) {
    json.member("user", account.name);
    json.member("broker", broker);
    json.member("super", account.is_super);
    json.member("enabled", account.is_enabled);
    json.key("entries").array([&] {
      for (const AclEntry& entry : account.entries) {
        json.object([&] {
          json.member("resource", entry.resource.text());
          json.member("actions", names_of(entry.actions));
          json.member("allows", entry.allows);
          json.member("from", sources_of(entry));
          json.member("default", entry.policy == Policy::fallback);
        });
      }
    });
  });
}

/// All of them, or with a name that one and its entries.
class ShowUsers final : public UserJob {
 public:
  Task<Result<void>> run(Cluster& cluster) override {
    const auto brokers = co_await find_brokers(cluster, cluster_name, Intent::read);
    if (!brokers) co_return pass_on(brokers);
    for (const Target& broker : *brokers) {
      const auto accounts = co_await accounts_on(cluster, broker.address);
      if (!accounts) co_return pass_on(accounts);
      for (const Account& account : *accounts) {
        if (user.empty() || account.name == user) add(broker.name, account);
      }
    }
    if (!user.empty() && users_.size() == 1) co_return no_such_user();
    if (options.json) co_return Result<void>();
    print_table(std::move(users_));
    if (!user.empty() && entries_.size() > 1) {
      print("\n");
      print_table(std::move(entries_));
    }
    co_return Result<void>();
  }

 private:
  void add(const std::string& broker, const Account& account) {
    if (options.json) print_account_json(broker, account);
    users_.push_back({account.name, broker, account.is_super ? "super" : "normal",
                      account.is_enabled ? "enabled" : "disabled",
                      std::to_string(account.entries.size())});
    for (const AclEntry& entry : account.entries) {
      entries_.push_back(
          {entry.resource.text(), entry.allows ? "allow" : "deny",
           fmt::to_string(fmt::join(names_of(entry.actions), ",")),
           entry.sources.empty() ? "anywhere" : fmt::to_string(fmt::join(sources_of(entry), ",")),
           entry.policy == Policy::fallback ? "default" : "custom", broker});
    }
  }

  Table users_{{"USER", "BROKER", "TYPE", "STATUS", "ENTRIES"}};
  Table entries_{{"RESOURCE", "DECISION", "ACTIONS", "FROM", "POLICY", "BROKER"}};
};

}  // namespace

Command user_list_command() {
  const auto job = std::make_shared<ShowUsers>();
  return cluster_job_command(job,
                             {.name = "list",
                              .summary = "List each broker's users",
                              .footer = "Example:\n  ramjet user list --secret-file admin.secret",
                              .flags = {cluster_flag(job->cluster_name)}});
}

Command user_show_command() {
  const auto job = std::make_shared<ShowUsers>();
  return cluster_job_command(job,
                             {.name = "show",
                              .summary = "Show a user and its rights",
                              .footer = "Example:\n  ramjet user show billing --json",
                              .flags = {job->user_argument(), cluster_flag(job->cluster_name)}});
}

}  // namespace ramjet::cli
