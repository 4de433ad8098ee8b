#include <set>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/topic_view.h"
#include "protocol/messages/nameserver.h"
#include "protocol/names.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

/// Whether brokers make it for their own use.
bool is_system_topic(const std::string& topic, const ClusterInfo& info) {
  static const std::set<std::string_view> fixed{
      auto_create_topic,    "SCHEDULE_TOPIC_XXXX",        "BenchmarkTest",   "SELF_TEST_TOPIC",
      "OFFSET_MOVED_EVENT", "TRANS_CHECK_MAX_TIME_TOPIC", "CHECKPOINT_TOPIC"};
  constexpr std::string_view reply_suffix = "_REPLY_TOPIC";
  const bool of_replies =
      topic.ends_with(reply_suffix) &&
      info.clusters.contains(topic.substr(0, topic.size() - reply_suffix.size()));
  return fixed.contains(topic) || of_replies || topic.starts_with("rmq_sys_") ||
         topic.starts_with("RMQ_SYS_") || topic.starts_with(retry_topic_prefix) ||
         info.clusters.contains(topic) || info.brokers.contains(topic);
}

class ListTopics final : public ClusterJob {
 public:
  bool all = false;

  Task<Result<void>> run(Cluster& cluster) override {
    const auto info = co_await cluster.look_up(GetClusterInfoRequest{}, parse_cluster_info);
    if (!info) co_return pass_on(info);
    const auto list = co_await cluster.look_up(ListTopicsRequest{}, parse_topic_list);
    if (!list) co_return pass_on(list);

    Table table{{"TOPIC", "BROKER", "READ QUEUES", "WRITE QUEUES", "PERMISSION"}};
    for (const std::string& topic : std::set(list->topics.begin(), list->topics.end())) {
      const bool system = is_system_topic(topic, *info);
      if (system && !all) continue;
      const auto route = co_await cluster.route(topic);
      if (!route && exit_for(route.error()) == Exit::not_found) continue;  // Just deleted.
      if (!route) co_return pass_on(route);
      for (const QueueData& queues : route->queues) report(topic, system, queues, table);
    }
    if (!options.json) print_table(table);
    co_return Result<void>();
  }

 private:
  void report(const std::string& topic, bool system, const QueueData& queues, Table& table) const {
    if (options.json) {
      return print_json([&](JsonWriter& json) {
        write_setup(json, topic, queues);
        json.member("system", system);
      });
    }
    table.push_back({topic, queues.broker_name, std::to_string(queues.read_queues),
                     std::to_string(queues.write_queues), permission_text(queues.permission)});
  }
};

}  // namespace

Command topic_list_command() {
  const auto job = std::make_shared<ListTopics>();
  return cluster_job_command(
      job, {.name = "list",
            .summary = "List the topics, a line for each broker that has one",
            .footer = "Examples:\n"
                      "  ramjet topic list\n"
                      "  ramjet topic list --all --json",
            .flags = {switch_flag("--all", "Include system and retry topics", job->all)}});
}

}  // namespace ramjet::cli
