#include <algorithm>
#include <set>

#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "protocol/bodies/catalog.h"
#include "protocol/messages/catalog.h"
#include "protocol/messages/nameserver.h"
#include "protocol/names.h"
#include "runtime/printable.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class CreateTopic final : public ClusterJob {
 public:
  static constexpr std::int32_t default_queues = 8;

  std::string topic;
  /// 0 if not given.
  std::int32_t queues = 0;
  std::string cluster_name;

  Task<Result<void>> run(Cluster& cluster) override {
    const auto info = co_await cluster.look_up(GetClusterInfoRequest{}, parse_cluster_info);
    if (!info) co_return pass_on(info);
    const auto route = co_await cluster.route(topic);
    if (!route && exit_for(route.error()) != Exit::no_such_topic) co_return pass_on(route);
    const std::vector<QueueData> existing = route.value_or(Route()).queues;
    const auto steps = plan(*info, existing);
    if (!steps) co_return pass_on(steps);

    std::size_t brokers = existing.size();
    for (const Step& step : *steps) {
      if (step.create_at) {
        const CreateTopicRequest request{
            .topic = topic, .read_queues = step.queues, .write_queues = step.queues};
        if (const auto made = co_await cluster.call(*step.create_at, request); !made)
          co_return pass_on(made);
        ++brokers;
      }
      report(step);
    }
    co_return co_await cluster.await_route(topic, brokers);
  }

 private:
  struct Step {
    std::string broker;
    std::int32_t queues = 0;
    /// Nothing if the broker has the topic.
    std::optional<Endpoint> create_at{};
  };

  Result<std::vector<std::string>> brokers_of_cluster(const ClusterInfo& info) const {
    if (info.clusters.empty()) return fail(Exit::unreachable, "the name server knows no broker");
    if (cluster_name.empty() && info.clusters.size() == 1) return info.clusters.begin()->second;
    if (info.clusters.contains(cluster_name)) return info.clusters.at(cluster_name);
    std::vector<std::string> names;
    for (const auto& [name, brokers] : info.clusters) names.push_back(name);
    return fail(Exit::usage, "--cluster must be one of: {}", fmt::join(names, ", "));
  }

  /// The request that creates a topic also overwrites one, and fewer queues would hide messages.
  /// So a broker that has the topic is left alone, and nothing is done unless all can be.
  Result<std::vector<Step>> plan(const ClusterInfo& info,
                                 const std::vector<QueueData>& existing) const {
    const auto names = brokers_of_cluster(info);
    if (!names) return pass_on(names);
    std::vector<Step> steps;
    for (const std::string& name : std::set(names->begin(), names->end())) {
      const auto had = std::ranges::find(existing, name, &QueueData::broker_name);
      if (had != existing.end()) {
        if (queues != 0 && queues != had->write_queues) {
          return fail(Exit::failure, "topic {} already exists on {}, with {} rather than {}", topic,
                      name, counted(had->write_queues, "queue"), queues);
        }
        steps.push_back({name, had->write_queues});
        continue;
      }
      const auto broker = info.brokers.find(name);
      if (broker == info.brokers.end() || !broker->second.addresses.contains(master_id)) {
        return fail(Exit::unreachable, "{} has no master", name);
      }
      const auto master = Endpoint::parse(broker->second.addresses.at(master_id));
      if (!master) return pass_on(master, "the address of " + name);
      steps.push_back({name, queues != 0 ? queues : default_queues, *master});
    }
    return steps;
  }

  void report(const Step& step) const {
    if (options.json) {
      return print_json([&](JsonWriter& json) {
        json.member("topic", topic);
        json.member("broker", step.broker);
        json.member("queues", step.queues);
        json.member("created", step.create_at.has_value());
      });
    }
    print(fmt::format("Topic {} {} on {}, with {}\n", topic,
                      step.create_at ? "created" : "already exists", printable(step.broker),
                      counted(step.queues, "queue")));
  }
};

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
      if (!route && exit_for(route.error()) == Exit::no_such_topic) continue;  // Just deleted.
      if (!route) co_return pass_on(route);
      for (const QueueData& queues : route->queues) report(topic, system, queues, table);
    }
    if (!options.json) print_table(table);
    co_return Result<void>();
  }

 private:
  void report(const std::string& topic, bool system, const QueueData& queues, Table& table) const {
    const bool readable = (queues.permission & permission::read) != 0;
    const bool writable = (queues.permission & permission::write) != 0;
    if (options.json) {
      return print_json([&](JsonWriter& json) {
        json.member("topic", topic);
        json.member("broker", queues.broker_name);
        json.member("read_queues", queues.read_queues);
        json.member("write_queues", queues.write_queues);
        json.member("readable", readable);
        json.member("writable", writable);
        json.member("system", system);
      });
    }
    table.push_back({topic,
                     queues.broker_name,
                     std::to_string(queues.read_queues),
                     std::to_string(queues.write_queues),
                     {readable ? 'r' : '-', writable ? 'w' : '-'}});
  }
};

Command create_command() {
  const auto job = std::make_shared<CreateTopic>();
  Flag queues = number_flag("--queues", "Queues on each broker", job->queues, 1, 1024);
  queues.default_text = std::to_string(CreateTopic::default_queues);
  return cluster_command(
      job,
      {.name = "create",
       .summary = "Create a topic on every broker of a cluster",
       .footer =
           "A topic that exists is left as it is. That is an error only if --queues disagrees.\n\n"
           "Examples:\n"
           "  ramjet topic create orders\n"
           "  ramjet topic create orders --queues 16 -n 10.0.0.1:9876",
       .flags = {topic_argument(job->topic), queues,
                 text_flag("--cluster", "NAME", "Needed if the name server knows several",
                           job->cluster_name)}});
}

Command list_command() {
  const auto job = std::make_shared<ListTopics>();
  return cluster_command(
      job, {.name = "list",
            .summary = "List the topics, a line for each broker that has one",
            .footer = "Examples:\n"
                      "  ramjet topic list\n"
                      "  ramjet topic list --all --json",
            .flags = {switch_flag("--all", "Include system and retry topics", job->all)}});
}

}  // namespace

Command topic_command() {
  return {.name = "topic",
          .summary = "Create and list topics",
          .subcommands = {create_command(), list_command()}};
}

}  // namespace ramjet::cli
