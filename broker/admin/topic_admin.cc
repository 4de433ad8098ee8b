#include "broker/admin/topic_admin.h"

#include "broker/admin/paging.h"
#include "broker/admin/topic_attributes.h"
#include "broker/catalog/system_topics.h"
#include "protocol/bodies/routes.h"
#include "protocol/names.h"
#include "protocol/text.h"
#include "runtime/blocking.h"
#include "runtime/pacer.h"

namespace ramjet::broker {
namespace {

using protocol::ResponseCode;

Result<void> check_range(std::string_view field, std::int32_t value, std::int32_t max) {
  if (value >= 0 && value <= max) return {};
  return fail(ResponseCode::invalid_parameter, "{} must be from 0 to {}, not {}", field, max,
              value);
}

/// In a list too, attributes are changes: "+key" sets and "-key" removes.
protocol::CreateTopicRequest request_for(const protocol::TopicConfig& topic) {
  protocol::CreateTopicRequest request{.topic = topic.name,
                                       .read_queues = topic.read_queues,
                                       .write_queues = topic.write_queues,
                                       .permission = topic.permission,
                                       .filter_type = topic.filter_type,
                                       .sys_flag = topic.sys_flag,
                                       .order = topic.order};
  for (const auto& [key, value] : topic.attributes) {
    if (key.starts_with('-')) {
      request.attributes += key + ",";
    } else {
      request.attributes += fmt::format("{}{}={},", key.starts_with('+') ? "" : "+", key, value);
    }
  }
  return request;
}

}  // namespace

void TopicAdmin::register_with(protocol::Router& router) {
  router.add<protocol::CreateTopicRequest>(*this);
  router.add<protocol::CreateTopicsRequest>(*this);
  router.add<protocol::ListBrokerSystemTopicsRequest>(*this);
  router.add<protocol::DeleteTopicRequest>(*this);
  router.add<protocol::GetTopicRequest>(*this);
  router.add<protocol::GetAllTopicsRequest>(*this);
}

/// Whoever creates a topic asks for its route next, so the answer waits for the name servers.
Task<Result<void>> TopicAdmin::handle(protocol::CreateTopicRequest request) {
  auto config = config_from(request);
  if (!config) co_return pass_on(config);
  auto done = co_await catalog_.put_topic(std::move(*config));
  if (done) co_await call_on(catalog_core, registration_, &Registration::settle);
  co_return done;
}

/// All are checked before any is created.
Task<Result<void>> TopicAdmin::handle(protocol::CreateTopicsRequest request) {
  auto topics = co_await run_blocking([&] { return protocol::parse_topic_configs(request.body); });
  if (!topics) co_return pass_on(topics);
  Pacer pacer;
  for (protocol::TopicConfig& topic : *topics) {
    auto config = config_from(request_for(topic));
    if (!config) co_return pass_on(config);
    topic = std::move(*config);
    if (pacer.is_due(/*steps=*/16)) co_await next_turn();
  }
  if (auto done = co_await catalog_.put_topics(std::move(*topics)); !done) co_return done;
  co_await call_on(catalog_core, registration_, &Registration::settle);
  co_return {};
}

/// The name servers are asked to forget it next, and a registration under way would undo that.
Task<Result<void>> TopicAdmin::handle(protocol::DeleteTopicRequest request) {
  auto done = check_name(request.topic);
  if (done) done = co_await delete_pop_retries(request.topic);
  if (done) done = co_await catalog_.delete_topic(std::move(request.topic));
  if (done) done = co_await offsets_.save_at_once();
  if (done) co_await call_on(catalog_core, registration_, &Registration::settle);
  co_return done;
}

/// If they stayed, a later topic of the same name would deliver them.
Task<Result<void>> TopicAdmin::delete_pop_retries(std::string topic) {
  for (const auto& reader : co_await offsets_.readers({.topic = topic})) {
    const std::string name = protocol::pop_retry_topic(reader.group, topic);
    // A group called GROUP_TOPIC has a retry topic of the same name.
    if (name == topic || catalog_.view().find_topic(name) == nullptr ||
        catalog_.view().find_group(name.substr(protocol::retry_topic_prefix.size())) != nullptr) {
      continue;
    }
    if (auto deleted = co_await catalog_.delete_topic(name); !deleted) co_return deleted;
  }
  co_return {};
}

Result<protocol::BodyResponse> TopicAdmin::handle(const protocol::GetTopicRequest& request) {
  const Topic* topic = catalog_.view().find_topic(request.topic);
  if (topic == nullptr) return no_such_topic(request.topic);
  return protocol::BodyResponse{to_json(*topic->config)};
}

Result<protocol::BodyResponse> TopicAdmin::handle(
    protocol::ListBrokerSystemTopicsRequest /*request*/) {
  protocol::TopicList list;
  for (const protocol::TopicConfig& topic : system_topics(options_))
    list.topics.push_back(topic.name);
  return protocol::BodyResponse{to_json(list)};
}

Task<void> TopicAdmin::handle(const protocol::Caller& caller,
                              protocol::GetAllTopicsRequest request) {
  co_await caller.reply_in_turn(
      call_on(catalog_core, *this, &TopicAdmin::list, std::move(request)));
}

Task<Result<protocol::AllTopicsResponse>> TopicAdmin::list(protocol::GetAllTopicsRequest request) {
  const auto place = journal_place_for(catalog_.tables(), request);
  if (!place) co_return pass_on(place);
  auto page = page_of(catalog_.tables().topics, request);
  const protocol::TopicTable table{.version = catalog_.tables().topics.version,
                                   .topics = std::move(page.configs),
                                   .catalog_offset = *place};
  co_return protocol::AllTopicsResponse{page.total,
                                        co_await run_blocking([&] { return to_json(table); })};
}

Result<void> TopicAdmin::check_name(const std::string& topic) const {
  if (auto named = protocol::check_topic_name(topic); !named) return named;
  if (!SystemTopics(options_).has(topic)) return {};
  return fail(ResponseCode::invalid_parameter,
              "{} is a system topic, which cannot be changed or deleted", topic);
}

Result<protocol::TopicConfig> TopicAdmin::config_from(const protocol::CreateTopicRequest& request) {
  constexpr std::int32_t all_permissions = 0xF;
  auto valid = check_name(request.topic);
  if (valid) valid = check_range("readQueueNums", request.read_queues, store::max_queues_per_topic);
  if (valid)
    valid = check_range("writeQueueNums", request.write_queues, store::max_queues_per_topic);
  if (valid) valid = check_range("perm", request.permission, all_permissions);
  if (!valid) return pass_on(valid);
  if (request.filter_type != "SINGLE_TAG" && request.filter_type != "MULTI_TAG") {
    return fail(ResponseCode::invalid_parameter,
                "topicFilterType must be SINGLE_TAG or MULTI_TAG, not {}",
                protocol::excerpt(request.filter_type));
  }

  const Topic* before = catalog_.view().find_topic(request.topic);
  auto attributes = change_attributes(before != nullptr ? before->config->attributes : Attributes{},
                                      request.attributes);
  if (!attributes) return pass_on(attributes);
  return protocol::TopicConfig{.name = request.topic,
                               .read_queues = request.read_queues,
                               .write_queues = request.write_queues,
                               .permission = request.permission,
                               .filter_type = request.filter_type,
                               .sys_flag = request.sys_flag,
                               .order = request.order,
                               .attributes = std::move(*attributes)};
}

}  // namespace ramjet::broker
