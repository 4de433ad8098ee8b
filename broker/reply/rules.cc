#include "broker/reply/rules.h"

#include <algorithm>

#include "broker/append/properties.h"
#include "protocol/names.h"
#include "protocol/record.h"

namespace ramjet::broker {
namespace {

using protocol::ResponseCode;
using protocol::SendRequest;

/// The longest that clients allow. The name travels on to the requester.
constexpr std::size_t max_producer_group_bytes = 255;

Result<void> check_place(const Options& options, const SendRequest& reply, const Topic& topic) {
  const protocol::TopicConfig& config = *topic.config;
  if (topic.is_internal || (config.order && !options.writable)) {
    return fail(ResponseCode::no_permission, "topic {} takes no replies", config.name);
  }
  const std::int32_t queues = std::max(config.read_queues, config.write_queues);
  if (std::max(0, reply.queue_id) < queues) return {};
  return fail(ResponseCode::invalid_parameter, "topic {} has no queue {}", config.name,
              reply.queue_id);
}

}  // namespace

Result<std::string> check_reply(const Options& options, const SendRequest& reply,
                                const Topic& topic) {
  if (const auto placed = check_place(options, reply, topic); !placed) return pass_on(placed);
  if (reply.producer_group.size() > max_producer_group_bytes) {
    return fail(ResponseCode::invalid_parameter, "producerGroup is longer than {} bytes",
                max_producer_group_bytes);
  }
  if (reply.body.empty() || reply.body.size() > options.max_message_size) {
    return fail(ResponseCode::message_illegal,
                "the body takes {} bytes, and not 1 to {} (broker.max_message_size)",
                reply.body.size(), options.max_message_size.get());
  }
  const auto found = inspect_properties(reply.properties);
  if (!found) return pass_on(found);
  if (reply.batch || found->is_held() ||
      (reply.sys_flag & protocol::sys_flag::transaction_mask) != 0) {
    return fail(ResponseCode::message_illegal,
                "a reply cannot be a batch, or have a delay, a timer or a transaction");
  }
  return without_stale(reply.properties, *found) + added_properties(options);
}

}  // namespace ramjet::broker
