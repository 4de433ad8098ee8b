#include "broker/admin/progress_admin.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "protocol/bodies/routes.h"
#include "runtime/pacer.h"

namespace ramjet::broker {
namespace {

using protocol::GroupReport;
using protocol::JsonWriter;
using protocol::QueueReport;

/// RocketMQ's ConsumeStats.
void write_progress(JsonWriter& json, std::span<const QueueReport> queues, double per_second) {
  json.member("consumeTps", per_second);
  json.key("offsetTable").object([&] {
    for (const QueueReport& queue : queues) {
      json.key(queue.queue).object([&] {
        const std::int64_t offset = queue.offset.value_or(0);
        json.member("brokerOffset", queue.max_offset);
        json.member("consumerOffset", offset);
        json.member("lastTimestamp", queue.last_consumed_ms.value_or(0));
        json.member("pullOffset", queue.in_flight > 0 ? queue.start() + queue.in_flight : offset);
      });
    }
  });
}

/// A group's queues, a topic at a time.
std::vector<std::span<const QueueReport>> by_topic(const GroupReport& report) {
  std::vector<std::span<const QueueReport>> parts;
  for (auto first = report.queues.begin(); first != report.queues.end();) {
    const auto end = std::find_if(first, report.queues.end(), [&](const QueueReport& queue) {
      return queue.queue.topic != first->queue.topic;
    });
    parts.emplace_back(std::exchange(first, end), end);
  }
  return parts;
}

struct AllProgress {
  /// An object for each group, with commas between.
  std::string entries;
  std::int64_t lag = 0;
  std::int64_t in_flight = 0;
};

/// `rates` has one for each topic of each report.
AllProgress with_progress_of(AllProgress all, const std::vector<GroupReport>& reports,
                             const std::vector<double>& rates) {
  auto rate = rates.begin();
  for (const GroupReport& report : reports) {
    all.entries.append(all.entries.empty() ? "" : ",");
    all.entries += protocol::write_object([&](JsonWriter& json) {
      json.key(report.name).array([&] {
        for (const auto& part : by_topic(report))
          json.object([&] { write_progress(json, part, *rate++); });
      });
    });
    for (const QueueReport& queue : report.queues) {
      all.lag += queue.max_offset - queue.offset.value_or(0);
      all.in_flight += queue.in_flight;
    }
  }
  return all;
}

}  // namespace

void ProgressAdmin::register_with(protocol::Router& router) {
  route<protocol::GetConsumeStatsRequest, protocol::GetAllConsumeStatsRequest,
        protocol::GetGroupReportsRequest, protocol::ListTopicGroupsRequest,
        protocol::ListGroupTopicsRequest>(router);
}

Answer ProgressAdmin::answer(protocol::GetConsumeStatsRequest request) {
  const std::string& group = request.group;
  std::set<std::string> topics = absl::StrSplit(request.topic_list, ';', absl::SkipEmpty());
  if (topics.empty()) {
    if (request.topic.empty()) {
      topics = std::move((co_await surveyor_.with_offsets({.group = group}))[group]);
    } else {
      topics.insert(request.topic);
    }
    drop_unsubscribed(group, topics);
  }
  co_await rates_.refresh();
  double per_second = 0;
  for (const std::string& topic : topics) {
    per_second += rates_.per_second(rates_.out_of(topic, group));
  }
  const GroupReport report = co_await surveyor_.report_on(
      group, std::move(topics), Surveyor::Purpose::progress, time_to_answer());
  co_return co_await answer_with(
      [&](JsonWriter& json) { write_progress(json, report.queues, per_second); });
}

Answer ProgressAdmin::answer(protocol::GetAllConsumeStatsRequest request) {
  const Instant deadline = time_to_answer();
  co_await rates_.refresh();
  Readership rest = co_await surveyor_.whole_readership();
  Pacer pacer;
  for (auto& [group, topics] : rest) {
    drop_unsubscribed(group, topics);
    std::erase_if(topics, [&](const std::string& name) {
      const Topic* topic = catalog_.view().find_topic(name);
      return topic == nullptr || (request.only_ordered && !topic->config->order);
    });
    if (pacer.is_due(1 + topics.size())) co_await next_turn();
  }

  AllProgress all;
  while (!rest.empty() && all.entries.size() <= protocol::max_body_bytes) {
    const auto reports =
        co_await surveyor_.report_on_some(rest, Surveyor::Purpose::progress, deadline);
    std::vector<double> rates;
    for (const GroupReport& report : reports) {
      for (const auto& part : by_topic(report)) {
        rates.push_back(rates_.per_second(rates_.out_of(part.front().queue.topic, report.name)));
        if (pacer.is_due()) co_await next_turn();
      }
    }
    all = co_await run_blocking([&] { return with_progress_of(std::move(all), reports, rates); });
  }
  co_return co_await answer_with([&, address = advertised_.text()](JsonWriter& json) {
    json.member("brokerAddr", address);
    json.key("consumeStatsList").array([&] { json.raw(all.entries); });
    json.member("totalDiff", all.lag);
    json.member("totalInflightDiff", all.in_flight);
  });
}

Answer ProgressAdmin::answer(protocol::GetGroupReportsRequest request) {
  Readership rest;
  if (request.group.empty()) {
    rest = co_await surveyor_.whole_readership();
    rest.erase(rest.begin(), rest.upper_bound(request.after));
  } else {
    if (catalog_.view().find_group(request.group) == nullptr)
      co_return no_such_group(request.group);
    rest = co_await surveyor_.readership({.group = request.group});
    rest.try_emplace(request.group);
  }
  const auto reports =
      co_await surveyor_.report_on_some(rest, Surveyor::Purpose::diagnosis, time_to_answer());
  co_return protocol::BodyResponse{co_await run_blocking([&] { return to_json(reports); })};
}

Answer ProgressAdmin::answer(protocol::ListTopicGroupsRequest request) {
  const Readership readers = co_await surveyor_.readership({.topic = request.topic});
  co_return co_await answer_with([&](JsonWriter& json) {
    json.key("groupList").array([&] {
      for (const auto& [group, topics] : readers) json.value(group);
    });
  });
}

Answer ProgressAdmin::answer(protocol::ListGroupTopicsRequest request) {
  Readership readers = co_await surveyor_.with_offsets({.group = request.group});
  const std::set<std::string>& topics = readers[request.group];
  co_return protocol::BodyResponse{
      to_json(protocol::TopicList{{topics.begin(), topics.end()}, advertised_.text()})};
}

/// As RocketMQ does, while the group has members.
void ProgressAdmin::drop_unsubscribed(const std::string& group, std::set<std::string>& topics) {
  const MemberView::Group* members = members_.view().find_group(group);
  if (members == nullptr) return;
  std::set<std::string> subscribed;
  bool has_subscriptions = false;
  for (const auto& [connection, member] : *members) {
    has_subscriptions |= !member->subscriptions.empty();
    for (const auto& [topic, subscription] : member->subscriptions) {
      subscribed.insert(topics.extract(topic));
    }
  }
  if (has_subscriptions) topics = std::move(subscribed);
}

}  // namespace ramjet::broker
