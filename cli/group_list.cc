#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/group_survey.h"
#include "cli/output.h"
#include "protocol/bodies/diagnosis.h"
#include "protocol/names.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class ListGroups final : public ClusterJob {
 public:
  std::string cluster_name;
  bool all = false;

  Task<Result<void>> run(Cluster& cluster) override {
    const auto brokers = co_await find_brokers(cluster, cluster_name, Intent::read);
    if (!brokers) co_return pass_on(brokers);
    const auto reports = co_await survey_groups(cluster, *brokers);
    if (!reports) co_return pass_on(reports);

    Table table{{"GROUP", "CLIENTS", "LAG", "BEHIND", "DEAD LETTERS", "FINDINGS"}};
    for (const auto& [name, report] : *reports) {
      if (all || !is_builtin_group(name)) add(report, table);
    }
    if (!options.json) print_table(table);
    co_return Result<void>();
  }

 private:
  void add(const GroupReport& report, Table& table) const {
    const std::vector<Finding> findings = diagnose(report);
    if (options.json) {
      return print_json([&](JsonWriter& json) {
        write_summary(json, report);
        json.member("system", is_builtin_group(report.name));
        json.member("findings", findings);
      });
    }
    std::string kinds;
    for (const Finding& finding : findings)
      kinds.append(kinds.empty() ? "" : ", ").append(finding.kind);
    table.push_back({report.name,
                     report.members.empty() && report.is_popped()
                         ? "POP"
                         : std::to_string(report.client_count()),
                     std::to_string(report.lag()), age_text(report.lag_ms()),
                     std::to_string(report.dead_letters), kinds.empty() ? "-" : kinds});
  }
};

}  // namespace

Command group_list_command() {
  const auto job = std::make_shared<ListGroups>();
  return cluster_job_command(
      job, {.name = "list",
            .summary = "List the consumer groups, with their lag and what is wrong",
            .footer = "The lag is the messages that a group has yet to finish, and BEHIND is the "
                      "age of the oldest.\n\n"
                      "Examples:\n"
                      "  ramjet group list\n"
                      "  ramjet group list --json | jq 'select(.lag > 1000).group'",
            .flags = {switch_flag("--all", "Include system groups", job->all),
                      cluster_flag(job->cluster_name)}});
}

}  // namespace ramjet::cli
