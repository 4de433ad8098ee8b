#include <algorithm>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/targets.h"
#include "protocol/messages/catalog.h"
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
    const auto masters = co_await find_brokers(cluster, cluster_name, Intent::change);
    if (!masters) co_return pass_on(masters);
    const auto route = co_await cluster.route(topic);
    if (!route && exit_for(route.error()) != Exit::not_found) co_return pass_on(route);
    const std::vector<QueueData> existing = route.value_or(Route()).queues;
    const auto steps = plan(*masters, existing);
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

  /// The request that creates a topic also overwrites one, and fewer queues would hide messages.
  /// So a broker that has the topic is left alone, and nothing is done unless all can be.
  Result<std::vector<Step>> plan(const std::vector<Target>& masters,
                                 const std::vector<QueueData>& existing) const {
    std::vector<Step> steps;
    for (const auto& [name, its_cluster, master] : masters) {
      const auto had = std::ranges::find(existing, name, &QueueData::broker_name);
      if (had != existing.end()) {
        if (queues != 0 && queues != had->write_queues) {
          return fail(Exit::failure, "topic {} already exists on {}, with {} rather than {}", topic,
                      name, counted(had->write_queues, "queue"), queues);
        }
        steps.push_back({name, had->write_queues});
        continue;
      }
      steps.push_back({name, queues != 0 ? queues : default_queues, master});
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

}  // namespace

Command topic_create_command() {
  const auto job = std::make_shared<CreateTopic>();
  Flag queues = number_flag("--queues", "Queues on each broker", job->queues, 1, 1024);
  queues.default_text = std::to_string(CreateTopic::default_queues);
  return cluster_job_command(
      job,
      {.name = "create",
       .summary = "Create a topic on every broker of a cluster",
       .footer =
           "A topic that exists is left as it is. That is an error only if --queues disagrees.\n\n"
           "Examples:\n"
           "  ramjet topic create orders\n"
           "  ramjet topic create orders --queues 16 -n 10.0.0.1:9876",
       .flags = {topic_argument(job->topic), queues, cluster_flag(job->cluster_name)}});
}

}  // namespace ramjet::cli
