// Creating and updating, which are one request to a broker.

#include <algorithm>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/confirmation.h"
#include "cli/output.h"
#include "cli/targets.h"
#include "config/value.h"
#include "protocol/bodies/catalog.h"
#include "protocol/messages/catalog.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class PutGroup final : public ClusterJob {
 public:
  explicit PutGroup(bool is_new) : is_new_(is_new) {}

  Task<Result<void>> run(Cluster& cluster) override {
    if (!is_new_ && max_retries_ < 0 && retry_queues_ < 0 && consume_.empty() &&
        broadcast_.empty()) {
      co_return fail(Exit::usage, "say what to change; see `ramjet group update --help`");
    }
    const auto steps = co_await plan(cluster);
    if (!steps) co_return pass_on(steps);
    const auto meant =
        confirm(is_sure_ || is_new_ || retry_queues_ != 0,
                fmt::format("With no retry queue, what group {} fails on is dropped.", group_));
    if (!meant) co_return meant;
    for (const auto& [broker, config, existed] : *steps) {
      if (!is_new_ || !existed) {
        const auto put = co_await cluster.call(broker.address, CreateGroupRequest{to_json(config)});
        if (!put) co_return pass_on(put);
      }
      report(broker.name, config, existed);
    }
    co_return Result<void>();
  }

  std::vector<Flag> flags() {
    const auto on_or_off = [](std::string names, const std::string& help, std::string& target) {
      return Flag{std::move(names), "on|off", help, "", config::word(target, {"on", "off"}).set};
    };
    return {
        group_argument(group_),
        number_flag("--max-retries", "Before a message is a dead letter, unless its consumer says",
                    max_retries_, 0, INT32_MAX),
        number_flag("--retry-queues", "With 0, a message that fails is dropped", retry_queues_, 0,
                    1024),
        on_or_off("--consume", "Whether it may consume", consume_),
        on_or_off("--broadcast", "Whether its members may each get every message", broadcast_),
        cluster_flag(cluster_name_),
        yes_flag(is_sure_)};
  }

 private:
  struct Step {
    Target broker;
    GroupConfig config;
    bool existed = false;
  };

  /// It reads the whole table, since asking for one group would create it.
  Task<Result<std::vector<Step>>> plan(Cluster& cluster) const {
    const auto brokers = co_await find_brokers(cluster, cluster_name_, Intent::change);
    if (!brokers) co_return pass_on(brokers);
    std::vector<Step> steps;
    for (const Target& broker : *brokers) {
      const auto table =
          co_await cluster.ask(broker.address, GetAllGroupsRequest{}, parse_group_table);
      if (!table) co_return pass_on(table);
      const auto had = std::ranges::find(table->groups, group_, &GroupConfig::name);
      const bool existed = had != table->groups.end();
      GroupConfig config = changed(existed ? *had : GroupConfig{.name = group_});
      if (is_new_ && existed && config != *had) {
        co_return fail(
            Exit::failure,
            "group {} already exists on {}, with other settings; see `ramjet group update`", group_,
            broker.name);
      }
      // In a request they would be changes.
      config.attributes.clear();
      steps.push_back({broker, std::move(config), existed});
    }
    if (is_new_ || std::ranges::any_of(steps, &Step::existed)) co_return steps;
    co_return fail(Exit::not_found, "there is no group {0}; see `ramjet group create {0}`", group_);
  }

  GroupConfig changed(GroupConfig config) const {
    if (max_retries_ >= 0) config.retry_max_times = max_retries_;
    if (retry_queues_ >= 0) config.retry_queues = retry_queues_;
    if (!consume_.empty()) config.consume_enable = consume_ == "on";
    if (!broadcast_.empty()) config.consume_broadcast_enable = broadcast_ == "on";
    return config;
  }

  void report(const std::string& broker, const GroupConfig& config, bool existed) const {
    if (options.json) {
      return print_json([&](JsonWriter& json) {
        json.member("group", group_);
        json.member("broker", broker);
        json.member("created", !existed);
        json.member("max_retries", config.retry_max_times);
        json.member("retry_queues", config.retry_queues);
        json.member("consume_enabled", config.consume_enable);
        json.member("broadcast_enabled", config.consume_broadcast_enable);
      });
    }
    const char* const deed = is_new_ ? "already exists" : "updated";
    print(fmt::format("Group {} {} on {}: consume {}, broadcast {}, {} retries at most, {}\n",
                      group_, existed ? deed : "created", shown(broker),
                      config.consume_enable ? "on" : "off",
                      config.consume_broadcast_enable ? "on" : "off", config.retry_max_times,
                      counted(config.retry_queues, "retry queue")));
  }

  const bool is_new_;
  std::string group_;
  std::string cluster_name_;
  // Each is negative or empty to leave it as it is.
  std::int32_t max_retries_ = -1;
  std::int32_t retry_queues_ = -1;
  std::string consume_;
  std::string broadcast_;
  bool is_sure_ = false;
};

}  // namespace

Command group_create_command() {
  const auto job = std::make_shared<PutGroup>(/*is_new=*/true);
  return cluster_job_command(
      job, {.name = "create",
            .summary = "Create a consumer group on every broker of a cluster",
            .footer = "A group that exists is left as it is. That is an error only if the options "
                      "disagree with it.\n\n"
                      "Examples:\n"
                      "  ramjet group create billing\n"
                      "  ramjet group create billing --max-retries 3",
            .flags = job->flags()});
}

Command group_update_command() {
  const auto job = std::make_shared<PutGroup>(/*is_new=*/false);
  return cluster_job_command(job,
                             {.name = "update",
                              .summary = "Change a group's settings on every broker of a cluster",
                              .footer = "Examples:\n"
                                        "  ramjet group update billing --consume off\n"
                                        "  ramjet group update billing --max-retries 5",
                              .flags = job->flags()});
}

}  // namespace ramjet::cli
