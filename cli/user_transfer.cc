// Moving users, with their secrets and rights, out of a cluster and into one.

#include <algorithm>

#include "broker/access/import.h"
#include "cli/commands.h"
#include "cli/user_job.h"
#include "runtime/log.h"
#include "runtime/small_file.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class ExportUsers final : public UserJob {
 public:
  std::string path;
  std::string only_broker;

  Task<Result<void>> run(Cluster& cluster) override {
    if (auto known = co_await find_masters(cluster); !known) co_return known;
    if (!only_broker.empty()) {
      std::erase_if(masters_, [&](const Target& one) { return one.name != only_broker; });
    }
    if (masters_.empty()) co_return fail(Exit::not_found, "there is no broker {}", only_broker);

    access::Accounts all;
    for (const Target& master : masters_) {
      const auto listed = co_await accounts_on(cluster, master.address);
      if (!listed) co_return pass_on(listed);
      auto accounts = access::tidied(*listed);
      if (!accounts) co_return pass_on(accounts, "cannot export, which takes a super user");
      if (&master != &masters_.front() && *accounts != all) {
        co_return fail(Exit::failure, "{} and {} have different users; choose with --broker",
                       masters_.front().name, master.name);
      }
      all = std::move(*accounts);
    }
    if (auto written = write_new_file(path, to_json(all) + "\n", 0600); !written) co_return written;
    if (options.json) {
      print_json([&](JsonWriter& json) { json.member("exported", all.size()); });
    } else {
      print(fmt::format("Saved {}, with their secrets, in {}\n", counted(std::ssize(all), "user"),
                        shown(path)));
    }
    co_return Result<void>();
  }
};

class ImportUsers final : public UserJob {
 public:
  std::string path;

  Task<Result<void>> run(Cluster& cluster) override {
    const auto import = access::read_import(path);
    if (!import) co_return pass_on_as(Exit::usage, import);
    for (const std::string& warning : import->warnings) log::warn("{}", warning);
    if (auto known = co_await find_masters(cluster); !known) co_return known;

    const ImportUsersRequest request{{.body = to_json(import->accounts)}};
    for (const Target& master : masters_) {
      const auto before = co_await accounts_on(cluster, master.address);
      const auto done = before ? co_await cluster.call(master.address, request) : pass_on(before);
      if (!done) co_return pass_on(done);
      for (const Account& account : import->accounts) {
        const bool is_new = access::find_account(*before, account.name) == nullptr;
        print_deed(options.json, "user", account.name, master.name, is_new ? "imported" : "kept");
      }
    }
    co_return Result<void>();
  }
};

}  // namespace

Command user_export_command() {
  const auto job = std::make_shared<ExportUsers>();
  return cluster_job_command(
      job,
      {.name = "export",
       .summary = "Save the users, secrets and rights of a running Ramjet or RocketMQ 5",
       .footer = "Only its owner can read the file. `ramjet user import` and access.import take "
                 "it.\n\n"
                 "Example:\n"
                 "  ramjet user export users.json -n 10.0.0.8:9876 --user rocketmq",
       .flags = {required(text_flag("FILE", "", "A new file", job->path)),
                 text_flag("--broker", "NAME", "Only this broker's", job->only_broker),
                 cluster_flag(job->cluster_name)}});
}

Command user_import_command() {
  const auto job = std::make_shared<ImportUsers>();
  return cluster_job_command(
      job, {.name = "import",
            .summary = "Add the users of RocketMQ 4's plain_acl.yml, or of an export",
            .footer = "A user that exists is kept as it is. White-listed addresses are left "
                      "behind.\n\n"
                      "Examples:\n"
                      "  ramjet user import conf/plain_acl.yml\n"
                      "  ramjet user import users.json",
            .flags = {required(text_flag("FILE", "", "YAML, or an export's JSON", job->path)),
                      cluster_flag(job->cluster_name)}});
}

}  // namespace ramjet::cli
