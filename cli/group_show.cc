#include <algorithm>
#include <set>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/group_survey.h"
#include "cli/output.h"
#include "config/value.h"
#include "protocol/bodies/diagnosis.h"
#include "protocol/code_names.h"
#include "protocol/names.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

std::string subscriptions_text(const MemberReport& member) {
  std::vector<std::string> all;
  for (const auto& one : member.subscriptions) {
    if (one.topic.starts_with(retry_topic_prefix)) continue;
    all.push_back(one.expression == "*" ? one.topic
                                        : fmt::format("{} ({})", one.topic, one.expression));
  }
  return all.empty() ? "-" : fmt::to_string(fmt::join(all, ", "));
}

Table members_table(const GroupReport& report) {
  Table table{{"CLIENT", "ADDRESS", "BROKER", "SOFTWARE", "ONLINE", "SUBSCRIBES TO"}};
  for (const MemberReport& member : report.members) {
    table.push_back({member.client_id, member.address, member.broker,
                     member.language + " " + name_of_version(member.version),
                     age_text(member.online_ms),
                     subscriptions_text(member) + (member.broadcasts ? "; broadcasting" : "")});
  }
  return table;
}

Table queues_table(const GroupReport& report) {
  Table table{
      {"TOPIC", "BROKER", "QUEUE", "OFFSET", "END", "LAG", "BEHIND", "IN FLIGHT", "READER"}};
  for (const QueueReport& queue : report.queues) {
    std::string reader = queue.reader;
    if (queue.is_popped == true) reader = "POP";
    if (!queue.lock_holder.empty()) {
      const bool are_two = !reader.empty() && reader != queue.lock_holder;
      reader = (are_two ? reader + "; " : "") + "locked by " + queue.lock_holder;
    }
    table.push_back(
        {queue.queue.topic, queue.queue.broker_name, std::to_string(queue.queue.queue_id),
         queue.offset ? std::to_string(*queue.offset) : "-", std::to_string(queue.max_offset),
         std::to_string(queue.lag), age_text(queue.lag_ms), std::to_string(queue.in_flight),
         reader.empty() ? "-" : reader});
  }
  return table;
}

/// The findings come last, where they stay in sight however many queues there are.
void print_group(const GroupReport& report, const std::vector<Finding>& findings) {
  for (const Table& table : {members_table(report), queues_table(report)}) {
    if (table.size() == 1) continue;
    print_table(table);
    print("\n");
  }
  const bool has_age = report.lag() > 0 && report.lag_ms();
  print(fmt::format("Group {} has {} online, and {} to finish{}.\n", shown(report.name),
                    report.members.empty() && report.is_popped()
                        ? "POP consumers"
                        : counted(static_cast<std::int64_t>(report.client_count()), "client"),
                    counted(report.lag(), "message"),
                    has_age ? "; the oldest came " + age_text(report.lag_ms()) + " ago" : ""));
  if (findings.empty()) print("Nothing looks wrong.\n");
  for (const Finding& finding : findings) print("! " + shown(finding.text) + "\n");
}

class ShowGroup final : public ClusterJob {
 public:
  std::string group;
  std::string cluster_name;
  Duration patience = default_patience;
  bool checks = false;

  Task<Result<void>> run(Cluster& cluster) override {
    auto found = co_await find_group(cluster, group, cluster_name, Intent::read);
    if (!found) co_return pass_on(found);
    GroupReport& report = found->report;
    std::ranges::sort(report.queues, {}, &QueueReport::queue);
    std::ranges::sort(report.members, {}, [](const MemberReport& one) {
      return std::tie(one.client_id, one.broker, one.address);
    });

    const std::vector<Finding> findings = diagnose(report, patience);
    if (options.json) {
      print_json([&](JsonWriter& json) {
        write_summary(json, report);
        json.member("findings", findings);
        write_details(json, report);
      });
    } else {
      print_group(report, findings);
    }
    if (!checks || findings.empty()) co_return Result<void>();
    co_return fail(Exit::unhealthy, "group {} has {}", group,
                   counted(std::ssize(findings), "finding"));
  }
};

}  // namespace

Command group_show_command() {
  const auto job = std::make_shared<ShowGroup>();
  const config::Value patience = config::duration(job->patience, 1ms, 24h);
  return cluster_job_command(
      job,
      {.name = "show",
       .summary = "Show a group's members and its lag in each queue, and say why it is behind",
       .footer = "It looks for lag with nobody online, members that subscribe differently or share "
                 "a client id,\nqueues that have stopped moving, locks of absent clients, bad "
                 "filters and dead letters.\n\n"
                 "Examples:\n"
                 "  ramjet group show billing\n"
                 "  ramjet group show billing --check --stalled-after 5m --json",
       .flags = {group_argument(job->group),
                 {"--stalled-after", "TIME", "How long a queue with lag may stand still",
                  patience.text(), patience.set},
                 switch_flag("--check", "Exit with status 8 if it finds anything", job->checks),
                 cluster_flag(job->cluster_name)}});
}

}  // namespace ramjet::cli
