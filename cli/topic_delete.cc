#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/confirmation.h"
#include "cli/output.h"
#include "cli/targets.h"
#include "protocol/bodies/reports.h"
#include "protocol/messages/admin.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class DeleteTopic final : public ClusterJob {
 public:
  std::string topic;
  std::string cluster_name;
  bool is_sure = false;

  Task<Result<void>> run(Cluster& cluster) override {
    const auto brokers = co_await find_brokers_with(cluster, topic, cluster_name, Intent::change);
    if (!brokers) co_return pass_on(brokers);
    std::int64_t messages = 0;
    for (const Target& broker : *brokers) {
      const auto stats = co_await cluster.ask(broker.address, GetTopicStatsRequest{.topic = topic},
                                              parse_topic_stats);
      // An earlier try may have got as far as this broker.
      if (!stats && stats.error().code != ResponseCode::topic_not_exist) co_return pass_on(stats);
      if (stats) messages += stats->messages();
    }

    auto done = confirm(is_sure, fmt::format("This deletes topic {} for good, with {} on {}.",
                                             topic, counted(messages, "message"),
                                             counted(std::ssize(*brokers), "broker")));
    if (done) done = co_await delete_topic(cluster, *brokers, topic);
    if (!done) co_return done;
    for (const Target& broker : *brokers) {
      print_deed(options.json, "topic", topic, broker.name, "deleted");
    }
    co_return Result<void>();
  }
};

}  // namespace

Command topic_delete_command() {
  const auto job = std::make_shared<DeleteTopic>();
  return cluster_job_command(
      job, {.name = "delete",
            .summary = "Delete a topic and its messages from every broker",
            .footer = "Name all of the name servers, since each must be told. A producer that goes "
                      "on sending may\ncreate the topic again.\n\n"
                      "Examples:\n"
                      "  ramjet topic delete demo\n"
                      "  ramjet topic delete demo --yes -n 10.0.0.8:9876,10.0.0.9:9876",
            .flags = {topic_argument(job->topic), cluster_flag(job->cluster_name),
                      yes_flag(job->is_sure)}});
}

}  // namespace ramjet::cli
