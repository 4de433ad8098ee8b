#include "broker/admin/group_admin.h"

#include "broker/admin/paging.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/names.h"
#include "runtime/blocking.h"
#include "runtime/pacer.h"

namespace ramjet::broker {
namespace {

using protocol::ResponseCode;

/// Every core holds every group, members that Ramjet does not know included.
constexpr std::size_t max_group_bytes = 64_KiB;

/// In a request, a group's attributes are changes: "+key" sets and "-key" removes.
void apply_attribute_changes(protocol::GroupConfig& group, const protocol::GroupConfig* before) {
  const auto changes = std::exchange(group.attributes, {});
  if (before != nullptr) group.attributes = before->attributes;
  for (const auto& [key, value] : changes) {
    if (key.starts_with('-')) {
      group.attributes.erase(key.substr(1));
    } else {
      group.attributes[key.substr(key.starts_with('+') ? 1 : 0)] = value;
    }
  }
}

/// A group nests deeper in the snapshot than in a request, and the next start must read it there.
Result<void> check_storable(const protocol::GroupConfig& group) {
  const std::string text = to_json(protocol::GroupTable{.groups = {group}});
  if (text.size() > max_group_bytes) {
    return fail(ResponseCode::invalid_parameter, "a group's settings may take {} KiB at most",
                max_group_bytes / 1_KiB);
  }
  return protocol::parse_group_table(text).map([](const auto&) {});
}

}  // namespace

void GroupAdmin::register_with(protocol::Router& router) {
  router.add<protocol::CreateGroupRequest>(*this);
  router.add<protocol::CreateGroupsRequest>(*this);
  router.add<protocol::ForbidReadingRequest>(*this);
  router.add<protocol::DeleteGroupRequest>(*this);
  router.add<protocol::GetGroupRequest>(*this);
  router.add<protocol::GetAllGroupsRequest>(*this);
}

Task<Result<void>> GroupAdmin::handle(protocol::CreateGroupRequest request) {
  auto group = protocol::parse_group_config(request.body);
  if (!group) co_return pass_on(group);
  auto done = prepare(*group);
  if (done) done = co_await catalog_.put_group(std::move(*group));
  co_return done;
}

/// All are checked before any is created.
Task<Result<void>> GroupAdmin::handle(protocol::CreateGroupsRequest request) {
  auto groups = co_await run_blocking([&] { return protocol::parse_group_configs(request.body); });
  if (!groups) co_return pass_on(groups);
  Pacer pacer;
  for (protocol::GroupConfig& group : *groups) {
    if (auto prepared = prepare(group); !prepared) co_return prepared;
    if (pacer.is_due(/*steps=*/64)) co_await next_turn();
  }
  for (protocol::GroupConfig& group : *groups) {
    if (auto done = co_await catalog_.put_group(std::move(group)); !done) co_return done;
  }
  co_return {};
}

Task<Result<protocol::BodyResponse>> GroupAdmin::handle(protocol::ForbidReadingRequest request) {
  if (request.readable) {
    const auto done =
        co_await catalog_.set_reading({request.group, request.topic, *request.readable});
    if (!done) co_return pass_on(done);
  }
  co_return protocol::BodyResponse{protocol::write_object([&](protocol::JsonWriter& json) {
    json.member("group", request.group);
    json.member("readable", catalog_.view().may_read(request.group, request.topic));
    json.member("topic", request.topic);
  })};
}

Task<Result<void>> GroupAdmin::handle(protocol::DeleteGroupRequest request) {
  auto done = co_await catalog_.delete_group(request.group);
  if (!done || !(request.clean_offsets || request.remove_offsets)) co_return done;
  co_await offsets_.forget_group(std::move(request.group));
  co_return co_await offsets_.save_at_once();
}

Task<Result<protocol::BodyResponse>> GroupAdmin::handle(protocol::GetGroupRequest request) {
  if (const auto found = co_await catalog_.ensure_group(request.group); !found)
    co_return pass_on(found);
  const protocol::GroupConfig* group = catalog_.view().find_group(request.group);
  if (group == nullptr) co_return no_such_group(request.group);
  co_return protocol::BodyResponse{to_json(*group)};
}

Task<void> GroupAdmin::handle(const protocol::Caller& caller,
                              protocol::GetAllGroupsRequest request) {
  co_await caller.reply_in_turn(
      call_on(catalog_core, *this, &GroupAdmin::list, std::move(request)));
}

Task<Result<protocol::AllGroupsResponse>> GroupAdmin::list(protocol::GetAllGroupsRequest request) {
  const auto place = journal_place_for(catalog_.tables(), request);
  if (!place) co_return pass_on(place);
  auto page = page_of(catalog_.tables().groups, request);
  protocol::GroupTable table{.version = catalog_.tables().groups.version,
                             .groups = std::move(page.configs),
                             .catalog_offset = *place};
  const protocol::Prohibitions& forbidden = catalog_.tables().forbidden;
  for (const protocol::GroupConfig& group : table.groups) {
    const auto found = forbidden.find(group.name);
    if (found != forbidden.end()) table.forbidden.insert(*found);
  }
  co_return protocol::AllGroupsResponse{page.total,
                                        co_await run_blocking([&] { return to_json(table); })};
}

/// Turns what a request has into what is to be stored.
Result<void> GroupAdmin::prepare(protocol::GroupConfig& group) {
  if (auto named = protocol::check_group_name(group.name); !named) return named;
  if (group.retry_queues < 0 || group.retry_queues > store::max_queues_per_topic) {
    return fail(ResponseCode::invalid_parameter, "retryQueueNums must be from 0 to {}, not {}",
                store::max_queues_per_topic, group.retry_queues);
  }
  apply_attribute_changes(group, catalog_.view().find_group(group.name));
  return check_storable(group);
}

}  // namespace ramjet::broker
