#include <algorithm>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/targets.h"
#include "cli/topic_view.h"
#include "protocol/bodies/reports.h"
#include "protocol/messages/admin.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class ShowTopic final : public ClusterJob {
 public:
  std::string topic;

  Task<Result<void>> run(Cluster& cluster) override {
    const auto route = co_await cluster.route(topic);
    if (!route) co_return pass_on(route);
    const auto brokers = co_await find_brokers_with(cluster, topic, "", Intent::read);
    if (!brokers) co_return pass_on(brokers);

    for (const Target& broker : *brokers) {
      const auto setup = std::ranges::find(route->queues, broker.name, &QueueData::broker_name);
      if (setup == route->queues.end()) continue;
      const auto stats = co_await cluster.ask(broker.address, GetTopicStatsRequest{.topic = topic},
                                              parse_topic_stats);
      if (!stats) co_return pass_on(stats);
      auto groups = co_await cluster.ask(broker.address, ListTopicGroupsRequest{.topic = topic},
                                         parse_group_list);
      if (!groups) co_return pass_on(groups);
      std::ranges::sort(*groups);
      options.json ? print_as_json(*setup, *stats, *groups) : add_rows(*setup, *stats, *groups);
    }
    if (options.json) co_return Result<void>();
    print_table(brokers_);
    print("\n");
    print_table(queues_);
    co_return Result<void>();
  }

 private:
  void print_as_json(const QueueData& setup, const TopicStats& stats,
                     const std::vector<std::string>& groups) const {
    print_json([&](JsonWriter& json) {
      write_setup(json, topic, setup);
      json.member("messages", stats.messages());
      json.member("groups", groups);
      json.key("queues").array([&] {
        for (const auto& [queue, figures] : stats.queues) {
          json.object([&] { write_queue(json, queue.queue_id, figures); });
        }
      });
    });
  }

  void add_rows(const QueueData& setup, const TopicStats& stats,
                const std::vector<std::string>& groups) {
    brokers_.push_back({setup.broker_name, std::to_string(setup.read_queues),
                        std::to_string(setup.write_queues), permission_text(setup.permission),
                        std::to_string(stats.messages()),
                        groups.empty() ? "-" : fmt::to_string(fmt::join(groups, ", "))});
    for (const auto& [queue, figures] : stats.queues) {
      const auto& [min, max, last_ms] = figures;
      queues_.push_back({setup.broker_name, std::to_string(queue.queue_id), std::to_string(min),
                         std::to_string(max), std::to_string(max - min),
                         last_ms > 0 ? time_text(last_ms) : "-"});
    }
  }

  Table brokers_{{"BROKER", "READ QUEUES", "WRITE QUEUES", "PERMISSION", "MESSAGES", "GROUPS"}};
  Table queues_{{"BROKER", "QUEUE", "START", "END", "MESSAGES", "LAST STORED"}};
};

}  // namespace

Command topic_show_command() {
  const auto job = std::make_shared<ShowTopic>();
  return cluster_job_command(job, {.name = "show",
                                   .summary = "Show a topic's queues, and the groups that read it",
                                   .footer = "Examples:\n"
                                             "  ramjet topic show orders\n"
                                             "  ramjet topic show orders --json | jq .messages",
                                   .flags = {topic_argument(job->topic)}});
}

}  // namespace ramjet::cli
