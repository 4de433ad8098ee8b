#include "broker/produce/auto_creation.h"

#include <algorithm>

#include "broker/catalog/system_topics.h"
#include "protocol/names.h"

namespace ramjet::broker {
namespace {

Result<protocol::TopicConfig> topic_to_create(const CatalogView& catalog,
                                              const protocol::SendRequest& send) {
  if (const auto named = protocol::check_topic_name(send.topic); !named) return pass_on(named);
  if (is_internal_topic(send.topic)) return topic_is_internal(send.topic);

  const Topic* model = catalog.find_topic(send.default_topic);
  const bool may_inherit = model != nullptr && send.topic != protocol::auto_create_topic &&
                           (model->config->permission & protocol::permission::inherit) != 0;
  if (!may_inherit) {
    if (!send.topic.starts_with(protocol::retry_topic_prefix)) return no_such_topic(send.topic);
    return protocol::TopicConfig{
        .name = std::string(send.topic), .read_queues = 1, .write_queues = 1};
  }
  const std::int32_t queues =
      std::max(1, std::min(send.default_topic_queues, model->config->write_queues));
  return protocol::TopicConfig{
      .name = std::string(send.topic),
      .read_queues = queues,
      .write_queues = queues,
      .permission = model->config->permission & ~protocol::permission::inherit,
      .filter_type = model->config->filter_type};
}

}  // namespace

Task<Result<void>> AutoCreation::create_topic_for(const protocol::SendRequest& send) {
  auto topic = topic_to_create(catalog_.view(), send);
  if (!topic) co_return pass_on(topic);
  co_return co_await ensure(std::move(*topic));
}

Task<Result<void>> AutoCreation::ensure(protocol::TopicConfig topic) {
  if (catalog_.view().find_topic(topic.name) != nullptr) co_return {};
  const auto [found, is_new] = under_way_.try_emplace(topic.name, std::make_shared<Creation>());
  const std::shared_ptr<Creation> creation = found->second;
  if (is_new) creating_.spawn(create(topic));

  if (!creation->outcome) co_await creation->ended.wait_until(creation->deadline);
  if (creation->outcome) co_return *creation->outcome;
  co_return fail(protocol::ResponseCode::service_not_available,
                 "topic {} is still being created: the store is slow", topic.name);
}

Task<void> AutoCreation::create(protocol::TopicConfig topic) {
  auto outcome = co_await catalog_.ensure_topic(topic);
  const auto creation = under_way_.extract(topic.name);
  creation.mapped()->outcome = std::move(outcome);
  creation.mapped()->ended.notify_all();
}

Failure topic_is_internal(std::string_view name) {
  return fail(protocol::ResponseCode::no_permission,
              "topic {} is the broker's own, and takes no sends", name);
}

}  // namespace ramjet::broker
