#include <algorithm>
#include <set>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/confirmation.h"
#include "cli/group_survey.h"
#include "cli/output.h"
#include "protocol/messages/catalog.h"
#include "protocol/messages/offsets.h"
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
        fmt::format("This deletes group {} for good, with its offsets, its retries and {}.{}",
                    group, counted(report.dead_letters, "dead letter"),
                    report.members.empty() && !report.is_popped()
                        ? ""
                        : " It has consumers online, who may create it again."));

    for (const Target& broker : brokers) {
      if (!done) break;
      // RocketMQ 4 keeps a deleted topic's offsets. Where there is none, this is refused.
      std::ignore = co_await cluster.call(
          broker.address,
          UpdateConsumerOffsetRequest{std::string(resend_group), dead_letter_topic(group), 0, 0});
    }
    // The topics go first, so that the command can be run again after a failure.
    const std::set<std::string> topics = own_topics(report);
    for (const std::string& topic : topics) {
      if (done) done = co_await delete_topic(cluster, brokers, topic);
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

 private:
  /// Those of its retries and its dead letters.
  std::set<std::string> own_topics(const GroupReport& report) const {
    std::set<std::string> topics{retry_topic(group), dead_letter_topic(group)};
    for (const QueueReport& queue : report.queues) {
      // By its name alone, it could be the retry topic of a group with a longer name.
      const std::string name = pop_retry_topic(group, queue.queue.topic);
      const auto is_it = [&](const QueueReport& other) { return other.queue.topic == name; };
      if (name != queue.queue.topic && queue.queue.queue_id == 0 &&
          std::ranges::any_of(report.queues, is_it)) {
        topics.insert(name);
      }
    }
    return topics;
  }
};

}  // namespace

Command group_delete_command() {
  const auto job = std::make_shared<DeleteGroup>();
  return cluster_job_command(
      job, {.name = "delete",
            .summary = "Delete a group, with its offsets, retries and dead letters",
            .footer = "Examples:\n"
                      "  ramjet group delete billing\n"
                      "  ramjet group delete billing --yes",
            .flags = {group_argument(job->group), cluster_flag(job->cluster_name),
                      yes_flag(job->is_sure)}});
}

}  // namespace ramjet::cli
