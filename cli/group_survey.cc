#include "cli/group_survey.h"

#include <algorithm>

#include "protocol/bodies/catalog.h"
#include "protocol/messages/admin.h"
#include "protocol/messages/catalog.h"
#include "protocol/names.h"
#include "protocol/text.h"

namespace ramjet::cli {
namespace {

using namespace protocol;
using Reports = std::vector<GroupReport>;

/// The messages in a group's dead-letter topic that have not been sent back.
Task<Result<std::int64_t>> count_dead_letters(Cluster& cluster, Endpoint broker,
                                              std::string group) {
  const std::string topic = dead_letter_topic(group);
  auto stats =
      co_await cluster.ask(broker, GetTopicStatsRequest{.topic = topic}, parse_topic_stats);
  if (!stats && stats.error().code == ResponseCode::topic_not_exist) co_return 0;
  if (!stats) co_return pass_on(stats);
  const auto resent = co_await cluster.ask(
      broker, GetConsumeStatsRequest{.group = std::string(resend_group), .topic = topic},
      parse_consume_stats);
  if (!resent) co_return pass_on(resent);
  for (const QueueReport& queue : *resent) {
    QueueStats& figures = stats->queues[queue.queue];
    figures.min_offset = std::clamp(queue.start(), figures.min_offset, figures.max_offset);
  }
  co_return stats->messages();
}

Task<Result<GroupReport>> piece_together(Cluster& cluster, Target broker, GroupConfig group) {
  auto queues = co_await cluster.ask(broker.address, GetConsumeStatsRequest{.group = group.name},
                                     parse_consume_stats);
  if (!queues) co_return pass_on(queues);
  std::ranges::sort(*queues, {}, &QueueReport::queue);
  auto members = co_await cluster.ask(broker.address, ListConsumersRequest{.group = group.name},
                                      parse_consumers);
  if (!members && members.error().code == ResponseCode::consumer_not_online) members.emplace();
  if (!members) co_return pass_on(members);
  for (MemberReport& member : *members) member.broker = broker.name;
  const auto dead_letters = co_await count_dead_letters(cluster, broker.address, group.name);
  if (!dead_letters) co_return pass_on(dead_letters);
  co_return GroupReport{group.name, group.consume_enable, *dead_letters, std::move(*members),
                        std::move(*queues)};
}

Task<Result<Reports>> reports_of_rocketmq(Cluster& cluster, Target broker, std::string only) {
  const auto table = co_await cluster.ask(broker.address, GetAllGroupsRequest{}, parse_group_table);
  if (!table) co_return pass_on(table);
  Reports reports;
  for (const GroupConfig& group : table->groups) {
    if (!only.empty() && group.name != only) continue;
    auto report = co_await piece_together(cluster, broker, group);
    if (!report) co_return pass_on(report);
    reports.push_back(std::move(*report));
  }
  co_return reports;
}

/// `only` is empty for all.
Task<Result<Reports>> reports_of(Cluster& cluster, Target broker, std::string only) {
  Reports all;
  for (GetGroupReportsRequest request{.group = only};; request.after = all.back().name) {
    auto page = co_await cluster.ask(broker.address, request, parse_group_reports);
    if (!page && page.error().code == ResponseCode::request_code_not_supported) {
      co_return co_await reports_of_rocketmq(cluster, broker, only);
    }
    if (!page && page.error().code == ResponseCode::subscription_group_not_exist) co_return all;
    if (!page || !only.empty()) co_return page;
    if (page->empty() || page->back().name <= request.after) co_return all;
    std::ranges::move(*page, back_inserter(all));
  }
}

}  // namespace

Task<Result<std::map<std::string, GroupReport>>> survey_groups(Cluster& cluster,
                                                               std::vector<Target> brokers) {
  std::map<std::string, GroupReport> all;
  for (const Target& broker : brokers) {
    auto reports = co_await reports_of(cluster, broker, "");
    if (!reports) co_return pass_on(reports);
    for (GroupReport& report : *reports) {
      GroupReport& sum = all[report.name];
      sum.add(std::move(report));
    }
  }
  co_return all;
}

Task<Result<FoundGroup>> find_group(Cluster& cluster, std::string group, std::string cluster_name,
                                    Intent intent) {
  const auto brokers = co_await find_brokers(cluster, std::move(cluster_name), intent);
  if (!brokers) co_return pass_on(brokers);
  FoundGroup found;
  for (const Target& broker : *brokers) {
    auto reports = co_await reports_of(cluster, broker, group);
    if (!reports) co_return pass_on(reports);
    if (reports->empty()) continue;
    found.brokers.push_back(broker);
    found.report.add(std::move(reports->front()));
  }
  if (!found.brokers.empty()) co_return found;
  co_return fail(Exit::not_found, "there is no group {}; see `ramjet group list`", group);
}

std::vector<std::string> FoundGroup::broker_names() const {
  std::vector<std::string> names;
  std::ranges::transform(brokers, back_inserter(names), &Target::name);
  return names;
}

std::string age_text(std::optional<std::int64_t> milliseconds) {
  if (milliseconds == 0) return "0s";
  return milliseconds ? rough_duration(*milliseconds) : "-";
}

}  // namespace ramjet::cli
