#include "broker/consume/pull_rules.h"

#include <algorithm>

namespace ramjet::broker {
namespace {

using protocol::ResponseCode;
using Refused = tl::unexpected<PullRefusal>;

/// The numbers are RocketMQ's.
enum class Forbidden : std::uint8_t {
  broker = 1,
  group = 2,
  topic = 3,
  broadcast = 4,
  subscription = 5
};

Refused refused(const Failure& failure) { return Refused({.error = failure.value()}); }

Refused forbidden(Forbidden type, std::string remark) {
  return Refused(
      {{ResponseCode::no_permission, std::move(remark)}, static_cast<std::int32_t>(type)});
}

tl::expected<Filter, PullRefusal> filter_of(Result<Filter> compiled) {
  if (!compiled) return refused(pass_on(compiled));
  return std::move(*compiled);
}

tl::expected<Filter, PullRefusal> subscribed_filter(const Member* member,
                                                    const protocol::GroupConfig& group,
                                                    const protocol::PullRequest& pull) {
  if (member == nullptr || !member->subscriptions.contains(pull.topic)) {
    return refused(fail(ResponseCode::subscription_not_exist,
                        "no heartbeat has subscribed this consumer of group {} to topic {}",
                        group.name, pull.topic));
  }
  if (member->message_model == protocol::MessageModel::broadcasting &&
      !group.consume_broadcast_enable) {
    return forbidden(Forbidden::broadcast, fmt::format("group {} may not broadcast", group.name));
  }
  const Subscription& subscription = member->subscriptions.at(pull.topic);
  if (subscription.declared.version < pull.subscription_version) {
    return refused(
        fail(ResponseCode::subscription_not_latest,
             "the consumer's subscription is not the latest: its heartbeat is yet to come"));
  }
  return filter_of(subscription.filter);
}

}  // namespace

Failure no_such_read_queue(const Topic& topic, std::int32_t queue_id) {
  return fail(ResponseCode::invalid_parameter,
              "queueId {} is out of range: topic {} has {} read queues", queue_id,
              topic.config->name, topic.config->read_queues);
}

tl::expected<PullPlan, PullRefusal> plan_pull(const Options& options, const CatalogView& catalog,
                                              const MemberView& members, FilterCompiler& filters,
                                              protocol::ConnectionId connection,
                                              const protocol::PullRequest& pull) {
  if (!options.readable)
    return forbidden(Forbidden::broker, fmt::format("broker {} is not readable", options.name));
  const protocol::GroupConfig* group = catalog.find_group(pull.group);
  if (group == nullptr) return refused(no_such_group(pull.group));
  if (!group->consume_enable)
    return forbidden(Forbidden::group, fmt::format("group {} may not consume", group->name));

  const Topic* topic = catalog.find_topic(pull.topic);
  if (topic == nullptr) return refused(no_such_topic(pull.topic));
  if ((topic->config->permission & protocol::permission::read) == 0) {
    return forbidden(Forbidden::topic, fmt::format("topic {} is not readable", pull.topic));
  }
  if (!catalog.may_read(pull.group, pull.topic)) {
    return forbidden(Forbidden::subscription,
                     fmt::format("group {} may not read topic {}", pull.group, pull.topic));
  }
  if (pull.queue_id < 0 || pull.queue_id >= topic->config->read_queues) {
    return refused(no_such_read_queue(*topic, pull.queue_id));
  }

  auto filter =
      (pull.sys_flag & protocol::pull_flag::has_subscription) != 0
          ? filter_of(filters.compile(pull.expression_type, pull.subscription))
          : subscribed_filter(members.member_for(pull.group, connection, pull.topic), *group, pull);
  if (!filter) return Refused(std::move(filter.error()));
  return PullPlan{.scan = {.queue = {topic->id, pull.queue_id},
                           .group = pull.group,
                           .offset = pull.queue_offset,
                           .max_messages = static_cast<std::size_t>(
                               std::clamp(pull.max_messages, 1, options.max_pull_messages)),
                           .max_bytes = options.max_pull_size,
                           .filter = std::move(filter->tags),
                           .connection = connection},
                  .sql = std::move(filter->sql)};
}

}  // namespace ramjet::broker
