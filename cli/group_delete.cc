#include "cli/commands.h"
#include "cli/confirmation.h"
#include "cli/group_survey.h"
#include "cli/output.h"
#include "protocol/messages/catalog.h"
#include "protocol/names.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class DeleteGroup final : public ClusterJob {
 public:
  std::string group;
  std::string cluster_name;
  bool is_sure = false;

  Task<Result<void>> run(Cluster& cluster) override {
    if (is_builtin_group(group)) co_return fail(Exit::usage, "{} is a system group", group);
    const auto found = co_await find_group(cluster, group, cluster_name, Intent::change);
    if (!found) co_return pass_on(found);
    const auto& [brokers, report] = *found;
    auto done = confirm(
        is_sure,
        fmt::format(
            "This deletes group {} for good, with its offsets, its retries and {}.{}", group,
            counted(report.dead_letters, "dead letter"),
            report.members.empty() ? "" : " It has consumers online, who may create it again."));

    // The topics go first, so that the command can be run again after a failure.
    for (const std::string_view prefix : {retry_topic_prefix, dead_letter_topic_prefix}) {
      if (done) done = co_await delete_topic(cluster, brokers, std::string(prefix) + group);
    }
    if (!done) co_return done;
    for (const Target& broker : brokers) {
      const auto deleted = co_await cluster.call(
          broker.address,
          DeleteGroupRequest{.group = group, .clean_offsets = true, .remove_offsets = true});
      if (!deleted) co_return pass_on(deleted);
      print_deed(options.json, "group", group, broker.name, "deleted");
    }
    co_return Result<void>();
  }
};

}  // namespace

Command group_delete_command() {
  const auto job = std::make_shared<DeleteGroup>();
  return cluster_command(job,
                         {.name = "delete",
                          .summary = "Delete a group, with its offsets, retries and dead letters",
                          .footer = "Examples:\n"
                                    "  ramjet group delete billing\n"
                                    "  ramjet group delete billing --yes",
                          .flags = {group_argument(job->group), cluster_flag(job->cluster_name),
                                    yes_flag(job->is_sure)}});
}

}  // namespace ramjet::cli
