// Creating, updating and deleting users.

#include "cli/commands.h"
#include "cli/confirmation.h"
#include "cli/user_job.h"
#include "config/value.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

constexpr const char* new_secret_variable = "RAMJET_NEW_SECRET";

class SetUser final : public UserJob {
 public:
  explicit SetUser(bool is_new) : is_new_(is_new) {}

  std::vector<Flag> flags() {
    return {
        user_argument(),
        text_flag("--new-secret-file", "FILE",
                  fmt::format("Has its secret; default: ${} has it", new_secret_variable),
                  secret_file_),
        either("--type", "A super user may do everything", "normal", "super", details_.is_super),
        either("--status", "A disabled user may do nothing", "disabled", "enabled",
               details_.is_enabled),
        cluster_flag(cluster_name)};
  }

  Task<Result<void>> run(Cluster& cluster) override {
    const auto secret = find_secret(secret_file_, new_secret_variable);
    if (!secret) co_return pass_on(secret);
    if (!secret->empty()) details_.secret = *secret;
    details_.name = user;
    const UserChangeRequest request{.user = user, .body = write_json(details_)};
    if (is_new_) {
      if (!details_.secret) {
        co_return fail(Exit::usage, "a user needs a secret: use --new-secret-file or {}",
                       new_secret_variable);
      }
      if (auto known = co_await find_masters(cluster); !known) co_return known;
      co_return co_await tell_masters(cluster, CreateUserRequest{request}, "created");
    }
    if (!details_.secret && !details_.is_super && !details_.is_enabled) {
      co_return fail(Exit::usage, "give a new secret, --type or --status");
    }
    if (auto exists = co_await find_masters_and_user(cluster); !exists) co_return exists;
    co_return co_await tell_masters(cluster, UpdateUserRequest{request}, "updated");
  }

 private:
  static Flag either(std::string name, std::string_view help, std::string_view off,
                     std::string_view on, std::optional<bool>& target) {
    return {
        std::move(name), "WORD", fmt::format("{} or {}. {}", off, on, help), "",
        [off, on, &target](std::string_view text) {
          return config::parse_word(text, {off, on}).map([&](std::size_t at) { target = at == 1; });
        }};
  }

  const bool is_new_;
  std::string secret_file_;
  UserDetails details_;
};

class DeleteUser final : public UserJob {
 public:
  bool is_sure = false;

  Task<Result<void>> run(Cluster& cluster) override {
    auto done = co_await find_masters_and_user(cluster);
    if (done) {
      done =
          confirm(is_sure, fmt::format("This deletes user {} and its rights. Its clients will be "
                                       "refused at once.",
                                       user));
    }
    if (done) done = co_await tell_masters(cluster, DeleteUserRequest{{.user = user}}, "deleted");
    co_return done;
  }
};

}  // namespace

Command user_create_command() {
  const auto job = std::make_shared<SetUser>(true);
  return cluster_job_command(
      job, {.name = "create",
            .summary = "Create a user, with no rights yet",
            .footer = "Examples:\n"
                      "  (umask 077; openssl rand -hex 24 > billing.secret)\n"
                      "  ramjet user create billing --new-secret-file billing.secret\n"
                      "  ramjet user create ops --type super --new-secret-file /dev/stdin",
            .flags = job->flags()});
}

Command user_update_command() {
  const auto job = std::make_shared<SetUser>(false);
  return cluster_job_command(
      job, {.name = "update",
            .summary = "Change a user's secret, type or status",
            .footer = "Examples:\n"
                      "  ramjet user update billing --new-secret-file new.secret\n"
                      "  ramjet user update billing --status disabled",
            .flags = job->flags()});
}

Command user_delete_command() {
  const auto job = std::make_shared<DeleteUser>();
  return cluster_job_command(job, {.name = "delete",
                                   .summary = "Delete a user and its rights",
                                   .footer = "Example:\n  ramjet user delete billing --yes",
                                   .flags = {job->user_argument(), cluster_flag(job->cluster_name),
                                             yes_flag(job->is_sure)}});
}

}  // namespace ramjet::cli
