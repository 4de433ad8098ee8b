#pragma once

#include <optional>

#include "broker/catalog/config_file.h"
#include "broker/catalog/tables.h"
#include "runtime/lazy_saver.h"
#include "store/store.h"

namespace ramjet::broker {

/// RocketMQ's topics.json and subscriptionGroup.json, which here are snapshots that trail the
/// journal. Each says which of the journal's records it reflects. Tables that are not whole are
/// never saved, or a later start would take them to be.
class Snapshots final : public LazySaver {
 public:
  /// For each table, the first record that it lacks. A file that RocketMQ has saved does not say.
  struct Positions {
    std::optional<store::QueueOffset> topics;
    std::optional<store::QueueOffset> groups;
  };

  Snapshots(store::Store& store, Tables& tables) : LazySaver(1s), store_(store), tables_(tables) {}

  /// Fills the tables. In a master, it fails if they lack changes from before `journal_start`.
  Task<Result<Positions>> load(store::QueueOffset journal_start);

  /// Resumes when both copies of both files reflect the journal's records before `offset`, as the
  /// tables must already.
  Task<Result<void>> cover(store::QueueOffset offset);

  /// Call it when the tables have changed other than by the journal's next records.
  void disown() {
    newer_end_ = older_end_ = -1;
    ++times_disowned_;
  }

 private:
  Task<Result<void>> save() override;

  store::Store& store_;
  Tables& tables_;
  ConfigFile topics_file_{store_, "topics.json"};
  ConfigFile groups_file_{store_, "subscriptionGroup.json"};
  /// The least that the files reflect, and their older copies; -1 until this process saves them.
  store::QueueOffset newer_end_ = -1;
  store::QueueOffset older_end_ = -1;
  std::uint64_t times_disowned_ = 0;
};

/// Fails if a start would refuse a snapshot that has this topic.
Result<void> check_usable(const protocol::TopicConfig& topic);

}  // namespace ramjet::broker
