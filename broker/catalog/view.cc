#include "broker/catalog/view.h"

#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::broker {

const protocol::GroupConfig* CatalogView::find_group(std::string_view name) const {
  const auto found = groups_.find(name);
  return found != groups_.end() ? found->second.get() : nullptr;
}

bool CatalogView::may_read(const std::string& group, const std::string& topic) const {
  const auto topics = forbidden_.find(group);
  if (topics == forbidden_.end()) return true;
  const auto bits = topics->second.find(topic);
  return bits == topics->second.end() || (bits->second & protocol::permission::read) == 0;
}

bool CatalogView::is_current(std::string_view name, store::TopicId id) const {
  const Topic* topic = find_topic(name);
  return topic != nullptr && topic->id == id;
}

void CatalogView::on_topic_put(std::function<void(store::TopicId)> listener) {
  put_listeners_.push_back(std::move(listener));
}

void CatalogView::on_topic_deleted(std::function<void(store::TopicId)> listener) {
  deletion_listeners_.push_back(std::move(listener));
}

void CatalogView::put_topics(const std::vector<Topic>& topics) {
  for (const Topic& topic : topics) {
    const std::string_view name = topic.config->name;
    topics_.erase(name);
    topics_.emplace(name, topic);
    for (const auto& listener : put_listeners_) listener(topic.id);
  }
}

void CatalogView::remove_topics(const std::vector<std::string>& names) {
  for (const std::string_view name : names) {
    const auto removed = topics_.extract(name);
    if (removed.empty()) continue;
    for (const auto& listener : deletion_listeners_) listener(removed.mapped().id);
  }
}

void CatalogView::apply_to_groups(const std::vector<GroupChange>& changes) {
  for (const auto& [name, entry] : changes) {
    groups_.erase(std::string_view(name));
    if (entry != nullptr) {
      groups_.emplace(std::string_view(entry->name), entry);
    } else {
      forbidden_.erase(name);
    }
  }
}

Failure no_such_topic(std::string_view name) {
  return fail(protocol::ResponseCode::topic_not_exist, "topic {} does not exist on this broker",
              protocol::excerpt(name));
}

Failure no_such_group(std::string_view name) {
  return fail(protocol::ResponseCode::subscription_group_not_exist,
              "subscription group {} does not exist on this broker", protocol::excerpt(name));
}

}  // namespace ramjet::broker
