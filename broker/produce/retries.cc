#include "broker/produce/retries.h"

#include <algorithm>
#include <limits>

#include "broker/append/draft.h"
#include "broker/append/outcome.h"
#include "broker/append/record_finder.h"
#include "broker/catalog/system_topics.h"
#include "broker/produce/holding.h"
#include "broker/role/refusal.h"
#include "protocol/names.h"
#include "protocol/properties.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;
using protocol::ResponseCode;

/// Unless the consumer chooses, the first retry waits this level, and each later one the next.
constexpr std::int64_t first_retry_level = 3;

Draft retry_of(const protocol::RecordView& failed, protocol::Host store_host) {
  Draft retry = Draft::copy_of(failed, store_host);
  if (failed.reconsume_times < std::numeric_limits<std::int32_t>::max())
    retry.record.reconsume_times += 1;
  if (retry.find(property::retry_topic).empty()) retry.set(property::retry_topic, failed.topic);
  if (retry.find(property::origin_message_id).empty()) {
    retry.set(property::origin_message_id, offset_message_id(store_host, failed.log_offset));
  }
  return retry;
}

}  // namespace

Task<Result<void>> Retries::handle(const protocol::Caller& caller,
                                   protocol::SendBackRequest request) {
  if (!standing_.is_master()) co_return replica_takes_no("retries");
  const auto group = co_await group_named(request.group);
  if (!group) co_return pass_on(group);
  if (!options_.writable)
    co_return fail(ResponseCode::no_permission, "broker {} is not writable", options_.name);

  const auto found = co_await find_record(store_, catalog_.view(), &caller, request.log_offset);
  if (!found) co_return pass_on(found);
  const protocol::RecordView& failed = found->record;
  // A retry would deliver what is not yet due, or not committed.
  if (is_internal_topic(failed.topic)) {
    co_return fail(ResponseCode::system_error,
                   "the message at log offset {} is not one that consumers get",
                   request.log_offset);
  }
  // That is how a group says that it wants no retries.
  if (group->retry_queues <= 0) co_return {};

  const bool is_dead =
      request.delay_level < 0 ||
      failed.reconsume_times >= request.max_reconsume_times.value_or(group->retry_max_times);
  const std::int32_t queues = is_dead ? 1 : group->retry_queues;
  const auto topic = co_await writable_topic(
      is_dead ? protocol::dead_letter_topic(group->name) : protocol::retry_topic(group->name),
      queues);
  if (!topic) co_return pass_on(topic);

  Draft retry = retry_of(failed, store_host_);
  const std::int32_t usable_queues = std::clamp(topic->config->write_queues, 1, queues);
  retry.move_to(topic->config->name,
                {topic->id, static_cast<std::int32_t>(failed.queue_offset % usable_queues)});
  if (is_dead) {
    retry.set(property::delay_level, 0);
  } else {
    const std::int64_t level =
        request.delay_level > 0 ? request.delay_level : first_retry_level + failed.reconsume_times;
    hold_for_level(retry, level, options_, catalog_.view());
  }
  if (auto fits = retry.check_size(store_.layout()); !fits) co_return fits;
  retry.may_be_dismissed = true;
  const auto stored = co_await retry.append_to(store_);
  if (!stored) co_return pass_on(stored);
  meters_.local().count_failure(retry.find(property::retry_topic), group->name, is_dead);
  if (stored->shortfall == store::Shortfall::none) co_return {};
  // After a success the consumer would move on, and the retry could be lost with this machine.
  const auto [code, remark] = verdict_on(stored->shortfall);
  co_return fail(code, "{}", remark);
}

Task<Result<std::string>> Retries::dead_letter_topic_for(const protocol::SendRequest& send) {
  // One of POP's retry topics does not tell by its name where the group's ends.
  std::string_view name = protocol::Properties(send.properties).find(property::origin_group);
  if (name.empty() || !send.topic.starts_with(protocol::pop_retry_topic(name, ""))) {
    name = send.topic.substr(protocol::retry_topic_prefix.size());
  }
  const auto group = co_await group_named(std::string(name));
  if (!group) co_return pass_on(group);
  // A retry would be out of order, so an ordered consumer sends only what it has given up on.
  const bool is_dead =
      send.reconsume_times > send.max_reconsume_times.value_or(group->retry_max_times) ||
      co_await lock_holders_.holds_any(group->name);
  meters_.local().count_failure(send.topic, group->name, is_dead);
  co_return is_dead ? protocol::dead_letter_topic(group->name) : "";
}

Task<Result<protocol::GroupConfig>> Retries::group_named(std::string name) {
  if (const auto exists = co_await catalog_.ensure_group(name); !exists) co_return pass_on(exists);
  const protocol::GroupConfig* group = catalog_.view().find_group(name);
  if (group == nullptr) co_return no_such_group(name);
  co_return *group;
}

Task<Result<Topic>> Retries::writable_topic(std::string name, std::int32_t queues) {
  const auto exists =
      co_await catalog_.ensure_topic({.name = name, .read_queues = queues, .write_queues = queues});
  if (!exists) co_return pass_on(exists);
  const Topic* topic = catalog_.view().find_topic(name);
  if (topic == nullptr) co_return no_such_topic(name);
  if ((topic->config->permission & protocol::permission::write) == 0) {
    co_return fail(ResponseCode::no_permission, "topic {} is not writable", name);
  }
  co_return *topic;
}

}  // namespace ramjet::broker
