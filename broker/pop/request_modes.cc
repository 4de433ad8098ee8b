#include "broker/pop/request_modes.h"

#include "protocol/messages/pop.h"
#include "protocol/names.h"

namespace ramjet::broker {

Task<Result<void>> RequestModeTable::load() {
  auto loaded = co_await file_.load(protocol::parse_request_modes);
  if (!loaded) co_return pass_on(loaded);
  modes_ = loaded->value_or(protocol::RequestModes());
  co_return {};
}

protocol::RequestMode RequestModeTable::find(const std::string& topic,
                                             const std::string& group) const {
  if (const auto groups = modes_.find(topic);
      groups != modes_.end() && groups->second.contains(group)) {
    return groups->second.at(group);
  }
  const bool pops =
      options_.request_mode == RequestMode::pop && !topic.starts_with(protocol::retry_topic_prefix);
  return {topic, group, pops};
}

Task<Result<void>> RequestModeTable::set(protocol::RequestMode mode) {
  if (mode.topic.starts_with(protocol::retry_topic_prefix)) {
    co_return fail(protocol::ResponseCode::no_permission, "a retry topic is always pulled");
  }
  if (catalog_.view().find_topic(mode.topic) == nullptr) co_return no_such_topic(mode.topic);
  if (auto exists = co_await catalog_.ensure_group(mode.group); !exists) co_return exists;

  const Semaphore::Permit alone = co_await changing_.acquire();
  protocol::RequestModes modes;
  for (const auto& [topic, groups] : modes_) {
    for (const auto& [group, kept] : groups) {
      if (catalog_.view().find_topic(topic) && catalog_.view().find_group(group))
        modes[topic][group] = kept;
    }
  }
  modes[mode.topic][mode.group] = mode;
  co_return co_await become(std::move(modes));
}

Task<Result<void>> RequestModeTable::fetch(const Source& master) {
  fetched_.reset();
  const auto reply =
      co_await master.connection.exchange(protocol::GetRequestModesRequest{}, Source::call_timeout);
  if (!reply) co_return pass_on(reply, "cannot copy the request modes");
  // RocketMQ 4 has none.
  if (reply->code() != protocol::ResponseCode::success) co_return {};
  co_return protocol::parse_request_modes(reply->frame().body).map([&](auto modes) {
    fetched_ = std::move(modes);
  });
}

Task<Result<void>> RequestModeTable::adopt() {
  const Semaphore::Permit alone = co_await changing_.acquire();
  if (!fetched_) co_return {};
  co_return co_await become(*std::exchange(fetched_, std::nullopt));
}

Task<Result<void>> RequestModeTable::become(protocol::RequestModes modes) {
  if (modes == modes_) co_return {};
  auto saved = co_await file_.save(to_json(modes));
  if (saved) modes_ = std::move(modes);
  co_return saved;
}

}  // namespace ramjet::broker
