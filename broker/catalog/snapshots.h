#pragma once

#include <optional>
#include <string>

#include "broker/catalog/tables.h"
#include "runtime/lazy_saver.h"
#include "store/store.h"

namespace ramjet::broker {

/// RocketMQ's topics.json and subscriptionGroup.json, which here are snapshots that trail the
/// journal. Each says which of the journal's records it reflects.
class Snapshots final : public LazySaver {
 public:
  /// For each table, the first record that it lacks. A file that RocketMQ has saved does not say.
  struct Positions {
    std::optional<store::QueueOffset> topics;
    std::optional<store::QueueOffset> groups;
  };

  Snapshots(store::Store& store, Tables& tables) : LazySaver(1s), store_(store), tables_(tables) {}

  /// Fills the tables.
  Task<Result<Positions>> load();

 private:
  Task<Result<void>> save() override;

  std::string topics_path() const;
  std::string groups_path() const;

  store::Store& store_;
  Tables& tables_;
};

}  // namespace ramjet::broker
