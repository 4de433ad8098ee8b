#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/catalog/catalog.h"
#include "broker/catalog/config_file.h"
#include "broker/consume/reset_marks.h"
#include "runtime/cross_core.h"
#include "runtime/lazy_saver.h"
#include "store/store.h"

namespace ramjet::broker {

/// How far each group has got in each queue. The queue's core holds that, and the catalog's core
/// gathers it all into consumerOffset.json a while after a change.
class ConsumerOffsets final : private LazySaver {
 public:
  struct Key {
    std::string group;
    std::string topic;
    store::QueueId queue;
  };

  ConsumerOffsets(Duration save_interval, Catalog& catalog, store::Store& store);
  ~ConsumerOffsets();

  // For the catalog's core. After load(), whatever it yields, await stop().

  Task<Result<void>> load();
  Task<Result<void>> stop();

  /// One group's offsets in one topic may come in several parts.
  Task<std::vector<protocol::ConsumerOffsets>> collect();

  // For any core. One core's calls take effect in order.

  /// A negative offset stands for none. It is ignored while a reset is under way.
  void commit(Key key, store::QueueOffset offset);
  Task<std::optional<store::QueueOffset>> find(Key key);

  Task<void> forget_group(std::string group);

  /// A deleted topic's offsets go by themselves. Await this so that a crash cannot bring them back
  /// for another topic of that name.
  Task<Result<void>> save_at_once();

  // For the queue's core.

  void reset(const Key& key, store::QueueOffset target, ResetMarks::Connections audience);
  ResetMarks& marks(CoreId core);

 private:
  class Shard;

  Task<Result<void>> save() override;
  Task<Result<void>> save_both_copies();

  Catalog& catalog_;
  store::Store& store_;
  ConfigFile file_{store_, "consumerOffset.json"};
  const bool store_is_new_ = store_.confirmed_end() == 0;
  PerCore<Shard> shards_;
  protocol::DataVersion version_;
  bool is_loaded_ = false;
};

}  // namespace ramjet::broker
