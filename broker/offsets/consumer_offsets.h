#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/catalog/catalog.h"
#include "broker/catalog/config_file.h"
#include "broker/offsets/offset_exchange.h"
#include "broker/offsets/place.h"
#include "broker/offsets/reset_marks.h"
#include "runtime/cross_core.h"
#include "runtime/lazy_saver.h"
#include "store/store.h"

namespace ramjet::broker {

/// How far each group has got in each queue. The queue's core holds that, and the catalog's core
/// gathers it all into consumerOffset.json a while after a change.
///
/// A replica copies its master's, and takes commits too, which come while the master is gone. Its
/// offsets may be past the ends of its queues, until it leads.
class ConsumerOffsets final : public Copyable, private LazySaver {
 public:
  struct Key {
    std::string group;
    std::string topic;
    store::QueueId queue;
  };

  /// A group that has offsets in a topic.
  struct Reader {
    std::string group;
    std::string topic;
  };

  ConsumerOffsets(Duration save_interval, Catalog& catalog, store::Store& store);
  ~ConsumerOffsets();

  // For the catalog's core. After load(), whatever it yields, await stop().

  Task<Result<void>> load();
  Task<Result<void>> stop();

  /// When the offsets that it loaded or copied were saved, by the clock of their master.
  std::int64_t inherited_ms() const { return inherited_ms_; }

  /// One group's offsets in one topic may come in several parts.
  Task<std::vector<protocol::ConsumerOffsets>> collect(Instant changed_since = {});

  Task<Result<protocol::AllConsumerOffsetsResponse>> list(
      protocol::GetAllConsumerOffsetsRequest request);

  Task<Result<void>> fetch(const Source& master) override;
  Task<Result<void>> adopt() override;
  Task<Result<void>> lead();

  /// Takes those of the slaves' offsets that are ahead, unless they are from before a rewind here.
  Task<Result<void>> take_progress(std::vector<OffsetCopy> slaves);

  // For any core. One core's calls take effect in order.

  /// A negative offset stands for none. It is ignored while a reset is under way.
  void commit(Key key, store::QueueOffset offset);
  /// Leaves an offset that the group has as it is.
  void begin(Key key, store::QueueOffset offset);
  /// As commit(), and resumes once every core can see it.
  Task<void> commit_and_wait(Key key, store::QueueOffset offset);
  Task<std::optional<store::QueueOffset>> find(Key key);

  Task<void> forget_group(std::string group);
  /// An empty name in `like` stands for any. A reader may come several times.
  Task<std::vector<Reader>> readers(Reader like);

  /// Await it after a rewind: a reset, or the deletion of offsets, as with a topic. Then neither a
  /// crash nor a slave can bring the old ones back.
  Task<Result<void>> save_at_once();

  // For the queue's core.

  void reset(const Key& key, store::QueueOffset target, ResetMarks::Connections audience);
  ResetMarks& marks(CoreId core);
  Footprints& footprints(CoreId core);
  void inspect(Place& place);

  /// For consumers whose place the broker itself keeps, and which therefore follow a reset at once.
  std::optional<store::QueueOffset> find_here(store::QueueId queue, std::string_view group);
  void store_here(const Key& key, store::QueueOffset offset);
  void on_reset(CoreId core, std::function<void(const Key&)> listener);

 private:
  class Shard;
  struct Share;

  /// Both yield each core's shares. The second leaves out the topics that the catalog lacks.
  static std::vector<std::vector<Share>> deal(const std::vector<Share>& entries);
  std::vector<std::vector<Share>> deal_known(std::vector<protocol::ConsumerOffsets> entries);
  Task<Result<void>> clamp(bool is_rewind);
  Task<Result<void>> save_rewind();
  Task<Result<void>> save() override;
  Task<Result<void>> save_both_copies();

  Catalog& catalog_;
  store::Store& store_;
  ConfigFile file_{store_, "consumerOffset.json"};
  const bool store_is_new_ = store_.confirmed_end() == 0;
  PerCore<Shard> shards_;
  protocol::DataVersion version_;
  std::int64_t inherited_ms_ = 0;
  bool is_loaded_ = false;

  std::optional<OffsetCopy> fetched_;
  /// Where the next copy may start from; 0 for all.
  std::int64_t copied_as_of_ = 0;
  bool must_save_copy_ = true;
  /// The topics that have been deleted since the round began.
  std::optional<std::set<std::string>> deleted_in_round_;
};

}  // namespace ramjet::broker
