#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>

#include "protocol/bodies/catalog.h"
#include "store/ids.h"

namespace ramjet::broker {

/// Entries never change, so any thread may hold one.
template <typename Config>
using Entry = std::shared_ptr<const Config>;

/// All topics, or all groups, in name order.
template <typename Config>
struct Table {
  std::map<std::string, Entry<Config>, std::less<>> entries;
  protocol::DataVersion version;
  /// Of its file, as RocketMQ wrote it.
  protocol::OtherMembers other_members;
};

/// A topic's or a group's new state.
template <typename Config>
struct Change {
  std::string name;
  /// Null for a deletion.
  Entry<Config> entry = nullptr;
};

template <typename Config>
Change<Config> change_to(Config config) {
  return {config.name, std::make_shared<const Config>(std::move(config))};
}

using TopicChange = Change<protocol::TopicConfig>;
using GroupChange = Change<protocol::GroupConfig>;
using AnyChange = std::variant<TopicChange, GroupChange>;

struct Tables {
  Table<protocol::TopicConfig> topics;
  Table<protocol::GroupConfig> groups;
  /// As RocketMQ left them. A group's go with it.
  protocol::Prohibitions forbidden;
  /// They reflect the journal's records before this one.
  store::QueueOffset journal_end = 0;

  void apply(const TopicChange& change);
  void apply(const GroupChange& change);
};

}  // namespace ramjet::broker
