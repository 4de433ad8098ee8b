#include <algorithm>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/confirmation.h"
#include "cli/output.h"
#include "cli/targets.h"
#include "cli/topic_view.h"
#include "config/value.h"
#include "protocol/bodies/catalog.h"
#include "protocol/messages/catalog.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class UpdateTopic final : public ClusterJob {
 public:
  std::string topic;
  std::string cluster_name;
  // Each is 0 or empty to leave it as it is.
  std::int32_t queues = 0;
  std::int32_t read_queues = 0;
  std::int32_t write_queues = 0;
  std::string access;
  bool is_sure = false;

  Task<Result<void>> run(Cluster& cluster) override {
    if (queues + read_queues + write_queues == 0 && access.empty()) {
      co_return fail(Exit::usage, "say what to change; see `ramjet topic update --help`");
    }
    const auto brokers = co_await find_brokers_with(cluster, topic, cluster_name, Intent::change);
    if (!brokers) co_return pass_on(brokers);

    std::vector<CreateTopicRequest> requests;
    bool hides_queues = false;
    for (const Target& broker : *brokers) {
      const auto config = co_await config_on(cluster, broker.address);
      if (!config) co_return pass_on(config);
      hides_queues |= requests.emplace_back(changed(*config)).read_queues < config->read_queues;
      if (queues + read_queues + write_queues > 0 &&
          requests.back().write_queues > requests.back().read_queues) {
        co_return fail(Exit::usage, "nobody could read all of the write queues; use --queues");
      }
    }
    const auto meant = confirm(is_sure || !hides_queues,
                               fmt::format("With fewer read queues, consumers never get what is "
                                           "left in the other queues of {}.",
                                           topic));
    if (!meant) co_return meant;

    for (std::size_t i = 0; i < requests.size(); ++i) {
      const auto updated = co_await cluster.call((*brokers)[i].address, requests[i]);
      if (!updated) co_return pass_on(updated);
      report((*brokers)[i].name, requests[i]);
    }
    co_return Result<void>();
  }

 private:
  /// A route would not do: it lacks some settings, and has the broker's permission mixed in.
  Task<Result<TopicConfig>> config_on(Cluster& cluster, Endpoint broker) const {
    auto config = co_await cluster.ask(broker, GetTopicRequest{topic}, parse_topic_config);
    if (config || config.error().code != ResponseCode::request_code_not_supported) co_return config;
    const auto table = co_await cluster.ask(broker, GetAllTopicsRequest{}, parse_topic_table);
    if (!table) co_return pass_on(table);
    const auto found = std::ranges::find(table->topics, topic, &TopicConfig::name);
    if (found != table->topics.end()) co_return *found;
    co_return fail(Exit::not_found, "{} has no topic {}", broker.text(), topic);
  }

  CreateTopicRequest changed(const TopicConfig& config) const {
    const auto count = [&](std::int32_t asked, std::int32_t present) {
      return asked != 0 ? asked : queues != 0 ? queues : present;
    };
    std::int32_t bits = config.permission;
    if (!access.empty()) {
      bits &= ~(permission::read | permission::write);
      bits |= (access.starts_with('r') ? permission::read : 0) |
              (access.ends_with('w') ? permission::write : 0);
    }
    return {.topic = topic,
            .read_queues = count(read_queues, config.read_queues),
            .write_queues = count(write_queues, config.write_queues),
            .permission = bits,
            .filter_type = config.filter_type,
            .sys_flag = config.sys_flag,
            .order = config.order};
  }

  void report(const std::string& broker, const CreateTopicRequest& now) const {
    if (options.json) {
      return print_json([&](JsonWriter& json) {
        write_setup(json, topic, {broker, now.read_queues, now.write_queues, now.permission});
      });
    }
    print(fmt::format("Topic {} on {} has {} read and {} write queues, and the permission {}\n",
                      topic, shown(broker), now.read_queues, now.write_queues,
                      permission_text(now.permission)));
  }
};

}  // namespace

Command topic_update_command() {
  const auto job = std::make_shared<UpdateTopic>();
  const config::Value access = config::word(job->access, {"rw", "r", "w", "none"});
  return cluster_job_command(
      job,
      {.name = "update",
       .summary = "Change a topic's queues or permission, on every broker that has it",
       .footer = "To shrink a topic with nothing lost, lower --write-queues, wait until its groups "
                 "have no lag,\nand then lower --read-queues.\n\n"
                 "Examples:\n"
                 "  ramjet topic update orders --queues 16\n"
                 "  ramjet topic update orders --permission r",
       .flags = {
           topic_argument(job->topic),
           number_flag("--queues", "Read and write queues on each broker", job->queues, 1, 1024),
           number_flag("--read-queues", "Those that consumers use", job->read_queues, 1, 1024),
           number_flag("--write-queues", "Those that producers use", job->write_queues, 1, 1024),
           {"--permission", "WHAT", "What clients may do: " + access.accepts, "", access.set},
           cluster_flag(job->cluster_name),
           yes_flag(job->is_sure)}});
}

}  // namespace ramjet::cli
