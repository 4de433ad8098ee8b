#include "bench/topic.h"

#include <algorithm>

#include "protocol/bodies/catalog.h"
#include "protocol/bodies/reports.h"
#include "protocol/messages/admin.h"
#include "protocol/messages/catalog.h"
#include "protocol/messages/offsets.h"

namespace ramjet::bench {
namespace {

using namespace protocol;

/// Yields the number of queues to use.
Task<Result<std::int32_t>> provide_queues(Connection& broker, const Workload& workload) {
  const auto reply = co_await broker.exchange(GetTopicRequest{workload.topic}, workload.timeout);
  if (!reply) co_return pass_on(reply);
  // A 4.9 broker cannot say what a topic is like.
  const bool is_untold = reply->code() == ResponseCode::request_code_not_supported;
  Result<TopicConfig> topic = TopicConfig{.read_queues = 0, .write_queues = 0};
  if (reply->code() == ResponseCode::success) {
    topic = parse_topic_config(reply->frame().body);
  } else if (!is_untold && (reply->code() != ResponseCode::topic_not_exist || !workload.sends())) {
    topic = reply->as_failure();
  }
  if (!topic) co_return pass_on(topic, fmt::format("cannot use the topic {}", workload.topic));

  const std::int32_t queues = workload.queues;
  if (!workload.sends()) co_return is_untold ? queues : std::min(queues, topic->read_queues);
  if (std::min(topic->read_queues, topic->write_queues) >= queues) co_return queues;

  const auto created =
      co_await broker.call(CreateTopicRequest{.topic = workload.topic,
                                              .read_queues = std::max(queues, topic->read_queues),
                                              .write_queues = std::max(queues, topic->write_queues),
                                              .permission = topic->permission,
                                              .filter_type = topic->filter_type,
                                              .sys_flag = topic->sys_flag,
                                              .order = topic->order},
                           workload.timeout);
  if (!created)
    co_return pass_on(created, fmt::format("cannot create the topic {}", workload.topic));
  co_return queues;
}

/// A pop cannot say where to begin, and its receipt must name its broker.
Task<Result<void>> prepare_pops(Connection& broker, const Workload& workload,
                                StartingPoint& start) {
  const auto answer =
      co_await broker.call(GetTopicStatsRequest{.topic = workload.topic}, workload.timeout);
  const auto stats = answer ? parse_topic_stats(answer->body) : pass_on(answer);
  if (!stats) co_return pass_on(stats, "cannot learn the broker's name");
  for (const auto& [queue, figures] : stats->queues) start.broker_name = queue.broker_name;
  for (std::int32_t queue = 0; std::cmp_less(queue, start.offsets.size()); ++queue) {
    const auto stored = co_await broker.call(
        UpdateConsumerOffsetRequest{workload.group, workload.topic, queue, start.offsets[queue]},
        workload.timeout);
    if (!stored) co_return pass_on(stored, "cannot set the group's offsets");
  }
  co_return {};
}

}  // namespace

Task<Result<StartingPoint>> prepare_topic(Connection& broker, const Workload& workload) {
  const auto queues = co_await provide_queues(broker, workload);
  if (!queues) co_return pass_on(queues);
  StartingPoint start;
  if (!workload.reads()) co_return start;

  for (unsigned number = 0; number < workload.groups; ++number) {
    const GroupConfig group{.name = workload.group_name(number)};
    const auto created = co_await broker.call(CreateGroupRequest{to_json(group)}, workload.timeout);
    if (!created) co_return pass_on(created, fmt::format("cannot create the group {}", group.name));
  }

  for (std::int32_t queue = 0; queue < *queues; ++queue) {
    const auto end =
        co_await broker.call(GetMaxOffsetRequest{workload.topic, queue}, workload.timeout);
    auto begin = end;
    if (end && workload.origin() == Origin::start) {
      begin = co_await broker.call(GetMinOffsetRequest{workload.topic, queue}, workload.timeout);
    }
    if (!begin) co_return pass_on(begin, fmt::format("cannot find the ends of queue {}", queue));
    // RocketMQ says -1 of a queue that was never written.
    start.offsets.push_back(std::max<std::int64_t>(begin->offset, 0));
    start.backlog += std::max<std::int64_t>(end->offset - start.offsets.back(), 0);
  }
  if (workload.invisible) {
    if (const auto placed = co_await prepare_pops(broker, workload, start); !placed)
      co_return pass_on(placed);
  }
  if (workload.only_reads_backlog() && start.backlog == 0) {
    co_return fail(std::errc::no_message, "the topic {} has no messages to read", workload.topic);
  }
  co_return start;
}

}  // namespace ramjet::bench
