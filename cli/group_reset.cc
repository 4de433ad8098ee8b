#include <absl/strings/match.h>
#include <absl/time/time.h>

#include <algorithm>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/confirmation.h"
#include "cli/group_survey.h"
#include "cli/output.h"
#include "config/quantity.h"
#include "protocol/bodies/positions.h"
#include "protocol/messages/admin.h"
#include "protocol/messages/offsets.h"
#include "protocol/messages/rewinding.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

/// As a request has it.
constexpr std::int64_t queue_end_ms = -1;

Result<std::int64_t> parse_moment(std::string_view text) {
  if (text == "start") return 0;
  if (text == "end") return queue_end_ms;
  if (const auto ago = config::parse_duration(text); ago && text != "0") {
    return std::max<std::int64_t>(0, wall_time_ms() - *ago / 1ms);
  }
  // As commands print it.
  const bool is_utc = text.ends_with(" UTC");
  const std::string moment(text.substr(0, is_utc ? text.rfind(' ') : text.size()));
  const absl::TimeZone zone = is_utc ? absl::UTCTimeZone() : absl::LocalTimeZone();
  for (const char* format :
       {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S %Ez",
        "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    absl::Time time;
    if (absl::ParseTime(format, moment, zone, &time, nullptr)) {
      return std::max<std::int64_t>(0, absl::ToUnixMillis(time));
    }
  }
  return fail(Exit::usage,
              "{} is not start, end, an age such as 2h, or a time such as '2026-01-31 08:00'",
              excerpt(text));
}

class ResetGroup final : public ClusterJob {
 public:
  std::string group;
  std::string topic;
  std::string cluster_name;
  std::string only_broker;
  std::optional<std::int64_t> time_ms;
  /// Negative if not given.
  std::int32_t only_queue = -1;
  std::int64_t offset = -1;
  bool is_dry_run = false;
  bool is_sure = false;

  Task<Result<void>> run(Cluster& cluster) override {
    if (time_ms.has_value() == (offset >= 0) || (offset >= 0 && only_queue < 0)) {
      co_return fail(Exit::usage, "give either --to, or --queue and --offset");
    }
    const auto found = co_await find_group(cluster, group, cluster_name, Intent::change);
    if (!found) co_return pass_on(found);
    has_members_ = !found->report.members.empty();
    auto plans = co_await plan(cluster, found->report);
    if (!plans) co_return pass_on(plans);

    const bool asks = !is_dry_run && !is_sure;
    if (asks && !options.json) report(*plans);
    if (!is_dry_run) {
      if (const auto meant = confirm(is_sure, consequence_of(*plans)); !meant) co_return meant;
      for (Plan& one : *plans) {
        if (const auto done = co_await carry_out(cluster, one); !done) co_return done;
      }
    }
    if (!asks || options.json) report(*plans);
    if (!options.json) {
      print(is_dry_run ? "\n" + consequence_of(*plans) + " This was a dry run.\n"
                       : fmt::format("\nGroup {} has been reset\n", group));
    }
    co_return Result<void>();
  }

 private:
  struct Move {
    std::optional<std::int64_t> from;
    /// Where the group would have gone on from.
    std::int64_t start = 0;
    std::int64_t to = 0;
  };

  struct Plan {
    Target broker;
    std::map<MessageQueue, Move> moves{};
    /// Whether the offsets are simply stored, with no word to the group.
    bool only_stores = false;
  };

  Task<Result<std::vector<Plan>>> plan(Cluster& cluster, const GroupReport& report) const {
    auto brokers = co_await find_brokers_with(cluster, topic, cluster_name, Intent::change);
    if (!brokers) co_return pass_on(brokers);
    std::erase_if(*brokers, [&](const Target& one) {
      return !only_broker.empty() && one.name != only_broker;
    });
    if (offset >= 0 && brokers->size() > 1) {
      co_return fail(Exit::usage, "each broker has offsets of its own, so name one with --broker");
    }
    std::vector<Plan> plans;
    for (const Target& broker : *brokers) {
      auto one = co_await plan_for(cluster, broker);
      if (!one) co_return pass_on(one);
      for (const QueueReport& queue : report.queues) {
        const auto move = one->moves.find(queue.queue);
        if (move == one->moves.end()) continue;
        move->second.from = queue.offset;
        move->second.start = std::max(move->second.start, queue.start());
      }
      if (!one->moves.empty()) plans.push_back(std::move(*one));
    }
    if (plans.empty())
      co_return fail(Exit::not_found, "topic {} has no such queue or broker", topic);
    co_return plans;
  }

  Task<Result<Plan>> plan_for(Cluster& cluster, Target broker) const {
    const auto stats = co_await cluster.ask(broker.address, GetTopicStatsRequest{.topic = topic},
                                            parse_topic_stats);
    if (!stats) co_return pass_on(stats);
    Plan one{broker};
    if (only_queue >= 0) {
      const auto settings = co_await cluster.call(broker.address, GetConfigRequest{});
      if (!settings) co_return pass_on(settings);
      // RocketMQ would otherwise have the members move in every queue.
      one.only_stores = !absl::StrContains(settings->body, "useServerSideResetOffset=true") &&
                        !absl::StrContains(settings->body, "broker.server_side_reset=");
      if (one.only_stores && has_members_) {
        co_return fail(Exit::failure, "{} can reset one queue only while the group is offline",
                       broker.name);
      }
    }
    for (const auto& [queue, figures] : stats->queues) {
      if (only_queue >= 0 && queue.queue_id != only_queue) continue;
      Move& move = one.moves[queue] = {std::nullopt, figures.min_offset, figures.max_offset};
      if (offset >= 0) {
        if (offset < figures.min_offset || offset > figures.max_offset) {
          co_return fail(Exit::usage, "--offset must be from {} to {}", figures.min_offset,
                         figures.max_offset);
        }
        move.to = offset;
      } else if (time_ms != queue_end_ms) {
        const auto first = co_await cluster.call(
            broker.address,
            SearchOffsetRequest{.topic = topic, .queue_id = queue.queue_id, .time_ms = *time_ms});
        if (!first) co_return pass_on(first);
        move.to = first->offset;
      }
    }
    co_return one;
  }

  /// The broker decides anew, so its answer replaces the plan.
  Task<Result<void>> carry_out(Cluster& cluster, Plan& one) const {
    if (one.only_stores) co_return co_await store(cluster, one);
    const auto reset = co_await cluster.ask(one.broker.address,
                                            ResetOffsetRequest{.topic = topic,
                                                               .group = group,
                                                               .time_ms = time_ms.value_or(0),
                                                               .force = true,
                                                               .queue_id = only_queue,
                                                               .offset = offset},
                                            parse_reset_offsets);
    if (reset) {
      for (const auto& [queue, target] : reset->positions) one.moves[queue].to = target;
      co_return Result<void>();
    }
    // A broker that leaves resets to a group's members has found none.
    if (reset.error().code != ResponseCode::consumer_not_online) co_return pass_on(reset);
    co_return co_await store(cluster, one);
  }

  Task<Result<void>> store(Cluster& cluster, const Plan& one) const {
    for (const auto& [queue, move] : one.moves) {
      const auto stored = co_await cluster.call(
          one.broker.address, UpdateConsumerOffsetRequest{group, topic, queue.queue_id, move.to});
      if (!stored) co_return pass_on(stored);
    }
    co_return Result<void>();
  }

  std::string consequence_of(const std::vector<Plan>& plans) const {
    std::int64_t repeated = 0;
    std::int64_t skipped = 0;
    for (const Plan& one : plans) {
      for (const auto& [queue, move] : one.moves) {
        (move.to < move.start ? repeated : skipped) += std::abs(move.to - move.start);
      }
    }
    return fmt::format("Group {} would get {} again, and skip {}.", group,
                       counted(repeated, "message"), skipped);
  }

  void report(const std::vector<Plan>& plans) const {
    Table table{{"BROKER", "QUEUE", "FROM", "TO", "CHANGE"}};
    for (const Plan& one : plans) {
      for (const auto& [queue, move] : one.moves) {
        table.push_back({queue.broker_name, std::to_string(queue.queue_id),
                         move.from ? std::to_string(*move.from) : "-", std::to_string(move.to),
                         fmt::format("{:+}", move.to - move.start)});
        if (!options.json) continue;
        print_json([&](JsonWriter& json) {
          json.member("group", group);
          json.member("topic", topic);
          json.member("broker", queue.broker_name);
          json.member("queue", queue.queue_id);
          json.member("from", move.from);
          json.member("to", move.to);
          json.member("dry_run", is_dry_run);
        });
      }
    }
    if (!options.json) print_table(table);
  }

  bool has_members_ = false;
};

}  // namespace

Command group_reset_command() {
  const auto job = std::make_shared<ResetGroup>();
  const Flag to{"--to", "WHEN", "start, end, an age such as 2h, or a local time", "",
                [&target = job->time_ms](std::string_view text) {
                  return parse_moment(text).map([&](std::int64_t moment) { target = moment; });
                }};
  return cluster_job_command(
      job,
      {.name = "reset",
       .summary = "Move a group's offsets in a topic, to consume again or to skip",
       .footer = "Its consumers may stay online: they are told at their next pull.\n\n"
                 "Examples:\n"
                 "  ramjet group reset billing orders --to 2h --dry-run\n"
                 "  ramjet group reset billing orders --to '2026-01-31 08:00'\n"
                 "  ramjet group reset billing orders --to end --yes\n"
                 "  ramjet group reset billing orders --queue 3 --offset 1042",
       .flags = {group_argument(job->group), topic_argument(job->topic), to,
                 number_flag("--queue", "Only this queue", job->only_queue, 0, 65535),
                 number_flag("--offset", "Where that queue is to go on", job->offset, 0, INT64_MAX),
                 text_flag("--broker", "NAME", "Only on this broker", job->only_broker),
                 switch_flag("--dry-run", "Only show what would change", job->is_dry_run),
                 cluster_flag(job->cluster_name), yes_flag(job->is_sure)}});
}

}  // namespace ramjet::cli
