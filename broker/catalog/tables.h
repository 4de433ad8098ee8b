#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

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

/// Whether a group may read a topic.
struct ReadingChange {
  std::string group;
  std::string topic;
  bool is_allowed = true;
};

using AnyChange = std::variant<TopicChange, GroupChange, ReadingChange>;

/// How much of what came before their place in the journal the tables know. Only a replica that has
/// yet to copy its master's can know less than all.
enum class Coverage : std::uint8_t {
  whole,
  /// All of the journal, but nothing that its master took over from RocketMQ.
  journal_only,
  gapped,
};

struct Tables {
  Table<protocol::TopicConfig> topics;
  Table<protocol::GroupConfig> groups;
  /// A group's go with it.
  protocol::Prohibitions forbidden;
  /// They reflect the journal's records before this one.
  store::QueueOffset journal_end = 0;
  Coverage coverage = Coverage::whole;

  void apply(const TopicChange& change);
  void apply(const GroupChange& change);
  void apply(const ReadingChange& change);
  void apply(const AnyChange& change);
};

/// What would give `from` the topics and groups of `to`.
std::vector<AnyChange> changes_between(const Tables& from, const Tables& to);

}  // namespace ramjet::broker
