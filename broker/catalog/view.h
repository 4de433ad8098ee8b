#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <string_view>
#include <vector>

#include "broker/catalog/tables.h"
#include "runtime/result.h"

namespace ramjet::broker {

struct Topic {
  Entry<protocol::TopicConfig> config;
  store::TopicId id{};
  bool is_internal = false;
};

/// One core's copy of the catalog. What it yields lasts until the caller awaits anything.
class CatalogView {
 public:
  /// Both yield null if there is none.
  const Topic* find_topic(std::string_view name) const {
    const auto found = topics_.find(name);
    return found != topics_.end() ? &found->second : nullptr;
  }
  const protocol::GroupConfig* find_group(std::string_view name) const;

  bool may_read(const std::string& group, const std::string& topic) const;

  /// Whether the name still stands for that topic, and not for none or a later one.
  bool is_current(std::string_view name, store::TopicId id) const;

  /// Called once the view has a new topic, or new settings for one.
  void on_topic_put(std::function<void(store::TopicId)> listener);
  /// Called once the view has lost the topic.
  void on_topic_deleted(std::function<void(store::TopicId)> listener);

  // The rest is for the catalog.

  void put_topics(const std::vector<Topic>& topics);
  void remove_topics(const std::vector<std::string>& names);
  void apply_to_groups(const std::vector<GroupChange>& changes);
  void forbid(protocol::Prohibitions forbidden) { forbidden_ = std::move(forbidden); }

 private:
  /// Each key is a view of its own entry's name.
  template <typename Value>
  using ByName =
      absl::flat_hash_map<std::string_view, Value, std::hash<std::string_view>, std::equal_to<>>;

  ByName<Topic> topics_;
  ByName<Entry<protocol::GroupConfig>> groups_;
  protocol::Prohibitions forbidden_;
  std::vector<std::function<void(store::TopicId)>> put_listeners_;
  std::vector<std::function<void(store::TopicId)>> deletion_listeners_;
};

/// What clients are told, with the code that they expect.
Failure no_such_topic(std::string_view name);
Failure no_such_group(std::string_view name);

}  // namespace ramjet::broker
