#include "broker/consume/rewinds.h"

#include <algorithm>

#include "broker/consume/pull_rules.h"
#include "broker/role/refusal.h"
#include "protocol/bodies/positions.h"
#include "protocol/text.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

using protocol::ResponseCode;
using store::QueueOffset;

bool names_an_offset(const protocol::ResetOffsetRequest& request) {
  return request.queue_id >= 0 && request.offset != -1;
}

Failure nobody_online(const std::string& group) {
  return fail(ResponseCode::consumer_not_online,
              "group {} has no consumer online, and broker.server_side_reset is off", group);
}

}  // namespace

void Rewinds::register_with(protocol::Router& router) { router.add<Request>(*this); }

Task<Result<protocol::BodyResponse>> Rewinds::handle(Request request) {
  if (!standing_.is_master()) co_return replica_takes_no("offset resets");
  auto targets = co_await find_targets(request);
  if (!targets) co_return pass_on(targets);
  if (!catalog_.view().is_current(request.topic, targets->topic)) {
    co_return no_such_topic(request.topic);
  }
  if (catalog_.view().find_group(request.group) == nullptr) co_return no_such_group(request.group);

  Result<void> done;
  if (options_.server_side_reset) {
    done = co_await reset_here(request, *targets);
  } else {
    done = co_await reset_through_members(request, *targets);
  }
  if (!done) co_return pass_on(done);
  log::info("reset group {} in {} of topic {}'s queues", request.group, targets->by_queue.size(),
            request.topic);
  co_return protocol::BodyResponse{body_for(protocol::Language::java, request, *targets)};
}

Task<Result<Rewinds::Targets>> Rewinds::find_targets(const Request& request) {
  const Topic* topic = catalog_.view().find_topic(request.topic);
  if (topic == nullptr) co_return no_such_topic(request.topic);
  const std::int32_t queues = topic->config->read_queues;
  if (std::max(request.queue_id, 0) >= queues) {
    co_return no_such_read_queue(*topic, std::max(request.queue_id, 0));
  }

  Targets targets{.topic = topic->id};
  const std::int32_t last = request.queue_id >= 0 ? request.queue_id : queues - 1;
  for (std::int32_t index = std::max(request.queue_id, 0); index <= last; ++index) {
    const auto target = co_await find_target(request, index);
    if (!target) co_return pass_on(target);
    targets.by_queue[index] = *target;
  }
  co_return targets;
}

Task<Result<QueueOffset>> Rewinds::find_target(const Request& request, std::int32_t queue_id) {
  const OffsetQueries::Queue queue = co_await queries_.find_queue(request.topic, queue_id);
  const auto [min, max] = queue.range;
  if (!names_an_offset(request)) {
    if (request.time_ms < 0) co_return max;
    co_return co_await queries_.first_since(queue, request.time_ms);
  }
  // RocketMQ takes one past the end. Stored as it is, that would skip the next message.
  if (request.offset >= min && request.offset <= max + 1) co_return std::min(request.offset, max);
  co_return fail(ResponseCode::system_error, "offset {} is outside queue {}, which spans {} to {}",
                 request.offset, queue_id, min, max);
}

Task<Result<void>> Rewinds::reset_here(const Request& request, const Targets& targets) {
  // Each of these reads every queue, from a place of its own.
  ResetMarks::Connections broadcasters;
  if (const MemberView::Group* members = members_.view().find_group(request.group)) {
    for (const auto& [id, member] : *members) {
      if (member->message_model == protocol::MessageModel::broadcasting) broadcasters.insert(id);
    }
  }
  for (const auto& [index, target] : targets.by_queue) {
    const ConsumerOffsets::Key key{request.group, request.topic, {targets.topic, index}};
    co_await scanners_.call(owner_of(key.queue), &Scanner::reset, key, target, broadcasters);
  }
  co_return co_await offsets_.save_at_once();
}

Task<Result<void>> Rewinds::reset_through_members(const Request& request, Targets& targets) {
  if (members_.view().find_group(request.group) == nullptr) co_return nobody_online(request.group);
  if (!request.force && !names_an_offset(request)) {
    if (auto held = co_await hold_back(request, targets); !held) co_return held;
  }

  const MemberView::Group* members = members_.view().find_group(request.group);
  if (members == nullptr) co_return nobody_online(request.group);
  for (const auto& [id, member] : *members) {
    if (member->knows_resets()) continue;
    co_return fail(ResponseCode::system_error,
                   "client {} is too old to be reset: its version is {}",
                   protocol::excerpt(member->client_id), member->version);
  }
  for (const auto& [id, member] : *members) {
    protocol::ResetClientOffsetRequest order{request.topic, request.group, request.time_ms,
                                             request.force,
                                             body_for(member->language, request, targets)};
    server_.post(id, [order = std::move(order)](protocol::Connection& connection) {
      connection.send_one_way(order);
    });
  }
  co_return {};
}

/// Lets no target be ahead of the group.
Task<Result<void>> Rewinds::hold_back(const Request& request, Targets& targets) {
  for (auto& [index, target] : targets.by_queue) {
    const auto stored =
        co_await offsets_.find({request.group, request.topic, {targets.topic, index}});
    if (!stored) {
      co_return fail(ResponseCode::system_error,
                     "group {} has no offset in queue {}, so only a forced reset can move it",
                     request.group, index);
    }
    target = std::min(target, *stored);
  }
  co_return {};
}

std::string Rewinds::body_for(protocol::Language reader, const Request& request,
                              const Targets& targets) const {
  protocol::ResetOffsets body;
  for (const auto& [index, target] : targets.by_queue) {
    body.positions[{request.topic, options_.name, index}] = target;
  }
  return to_json(body, reader);
}

}  // namespace ramjet::broker
