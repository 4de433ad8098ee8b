#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/group_survey.h"
#include "cli/message_view.h"
#include "cli/output.h"
#include "cli/topic_reader.h"
#include "protocol/names.h"
#include "protocol/properties.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

class ListDeadLetters final : public ClusterJob {
 public:
  std::string group;
  std::string cluster_name;
  std::int64_t count = 100;
  bool all = false;

  Task<Result<void>> run(Cluster& cluster) override {
    const auto found = co_await find_group(cluster, group, cluster_name, Intent::read);
    if (!found) co_return pass_on(found);
    TopicReader reader(cluster, {.topic = dead_letter_topic(group),
                                 .group = all ? "" : std::string(resend_group),
                                 .peeks = true,
                                 .brokers = found->broker_names()});
    auto outcome = co_await reader.open();
    if (outcome) outcome = co_await read(reader);
    co_await reader.close();
    // The topic comes with the first of them.
    if (!outcome && exit_for(outcome.error()) != Exit::not_found) co_return outcome;

    if (options.json) co_return Result<void>();
    if (table_.size() > 1) print_table(table_);
    const std::int64_t waiting = found->report.dead_letters;
    print(fmt::format("{}Group {} has {} that {} not been sent back\n",
                      table_.size() > 1 ? "\n" : "", group, counted(waiting, "dead letter"),
                      waiting == 1 ? "has" : "have"));
    co_return Result<void>();
  }

 private:
  Task<Result<void>> read(TopicReader& reader) {
    for (std::int64_t listed = 0; listed < count; ++listed) {
      const auto next = co_await reader.next();
      if (!next) co_return pass_on(next);
      if (!next->has_value()) break;
      const auto& [broker, record] = **next;
      if (options.json) {
        print_message_json(broker, record);
        continue;
      }
      table_.push_back(
          {time_text(record.store_time_ms), property_text(record, property::retry_topic),
           property_text(record, property::unique_key), std::to_string(record.reconsume_times),
           property_text(record, property::keys), body_text(record, 60)});
    }
    co_return Result<void>();
  }

  Table table_{{"GIVEN UP", "TOPIC", "ID", "TRIES", "KEYS", "BODY"}};
};

}  // namespace

Command group_dead_letters_command() {
  const auto job = std::make_shared<ListDeadLetters>();
  return cluster_job_command(
      job, {.name = "dead-letters",
            .summary = "List the messages that a group has given up on, oldest first",
            .footer = "It changes nothing. `ramjet group resend` sends them back.\n\n"
                      "Examples:\n"
                      "  ramjet group dead-letters billing\n"
                      "  ramjet group dead-letters billing --count 10000 --json",
            .flags = {group_argument(job->group),
                      number_flag("--count", "List this many at most", job->count, 1, INT64_MAX),
                      switch_flag("--all", "Include those that have been sent back", job->all),
                      cluster_flag(job->cluster_name)}});
}

}  // namespace ramjet::cli
