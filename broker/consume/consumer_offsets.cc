#include "broker/consume/consumer_offsets.h"

#include <map>
#include <vector>

#include "runtime/blocking.h"
#include "runtime/log.h"
#include "runtime/state_file.h"

namespace ramjet::broker {

using store::QueueOffset;

class ConsumerOffsets::Shard {
 public:
  using Commits = std::vector<std::pair<Key, QueueOffset>>;

  Shard(ConsumerOffsets& whole, CoreId core) : whole_(whole), view_(whole.catalog_.view(core)) {
    view_.on_topic_deleted([this](store::TopicId topic) {
      marks_.forget_topic(topic);
      if (topics_.erase(topic) > 0) note_change();
    });
  }

  /// A power cut may have taken the queue's end away. An offset beyond it would skip the messages
  /// that come next. Yields how many were moved back.
  std::size_t restore(const Commits& commits) {
    std::size_t clamped = 0;
    for (const auto& [key, offset] : commits) {
      const QueueOffset end = whole_.store_.queues(this_core()).range(key.queue).max;
      clamped += offset > end ? 1 : 0;
      offsets_of(key)[key.queue.index] = std::min(offset, end);
    }
    return clamped;
  }

  void commit(const Key& key, QueueOffset offset) {
    if (!view_.is_current(key.topic, key.queue.topic)) return;
    if (!marks_.blocks_commits(key.queue, key.group)) set(key, offset);
  }

  void reset(const Key& key, QueueOffset target, ResetMarks::Connections audience) {
    if (!view_.is_current(key.topic, key.queue.topic)) return;
    if (view_.find_group(key.group) == nullptr) return;
    set(key, target);
    marks_.put(key.queue, key.group, target, std::move(audience));
  }

  ResetMarks& marks() { return marks_; }

  std::optional<QueueOffset> find(const Key& key) {
    marks_.note_query(key.queue, key.group);
    const auto topic = topics_.find(key.queue.topic);
    if (topic == topics_.end()) return std::nullopt;
    const auto group = topic->second.find(key.group);
    if (group == topic->second.end()) return std::nullopt;
    const auto queue = group->second.by_queue.find(key.queue.index);
    if (queue == group->second.by_queue.end() || queue->second < 0) return std::nullopt;
    return queue->second;
  }

  void forget_group(const std::string& group) {
    marks_.forget_group(group);
    for (auto& [topic, groups] : topics_) {
      if (groups.erase(group) > 0) note_change();
    }
  }

  std::vector<protocol::ConsumerOffsets> collect() {
    change_is_noted_ = false;
    std::vector<protocol::ConsumerOffsets> all;
    for (const auto& [topic, groups] : topics_) {
      for (const auto& [group, offsets] : groups) all.push_back(offsets);
    }
    return all;
  }

 private:
  void set(const Key& key, QueueOffset offset) {
    QueueOffset& stored = offsets_of(key).try_emplace(key.queue.index, -1).first->second;
    if (std::exchange(stored, offset) != offset) note_change();
  }

  std::map<std::int32_t, QueueOffset>& offsets_of(const Key& key) {
    const auto [found, is_new] = topics_[key.queue.topic].try_emplace(key.group);
    if (is_new) found->second = {.topic = key.topic, .group = key.group};
    return found->second.by_queue;
  }

  void note_change() {
    if (std::exchange(change_is_noted_, true)) return;
    post_to(catalog_core, [this] { whole_.note_change(); });
  }

  ConsumerOffsets& whole_;
  CatalogView& view_;
  absl::flat_hash_map<store::TopicId, std::map<std::string, protocol::ConsumerOffsets>> topics_;
  ResetMarks marks_;
  bool change_is_noted_ = false;
};

namespace {

/// Joins the parts that different cores hold of one group's offsets in one topic.
std::vector<protocol::ConsumerOffsets> merged(
    std::vector<std::vector<protocol::ConsumerOffsets>> shards) {
  std::map<std::pair<std::string, std::string>, std::map<std::int32_t, QueueOffset>> joined;
  for (auto& shard : shards) {
    for (auto& part : shard) joined[{part.topic, part.group}].merge(part.by_queue);
  }
  std::vector<protocol::ConsumerOffsets> entries;
  for (auto& [names, by_queue] : joined)
    entries.push_back({names.first, names.second, std::move(by_queue)});
  return entries;
}

}  // namespace

ConsumerOffsets::ConsumerOffsets(Duration save_interval, Catalog& catalog, store::Store& store)
    : LazySaver(save_interval),
      catalog_(catalog),
      store_(store),
      shards_([this](CoreId core) { return Shard(*this, core); }) {}

ConsumerOffsets::~ConsumerOffsets() = default;

Task<Result<void>> ConsumerOffsets::load() {
  const auto text = co_await read_state_file(store_.disk(), path());
  if (!text) co_return pass_on(text);
  const auto table = text->has_value() ? protocol::parse_consumer_offset_table(**text)
                                       : protocol::ConsumerOffsetTable{};
  if (!table) co_return pass_on(table, "cannot use " + path());
  version_ = table->version;

  bool is_stale = false;
  std::vector<Shard::Commits> commits(core_count());
  for (const auto& [name, group, by_queue] : table->entries) {
    const Topic* topic = catalog_.view().find_topic(name);
    is_stale |= topic == nullptr;
    if (topic == nullptr) continue;
    for (const auto& [index, offset] : by_queue) {
      const store::QueueId queue{topic->id, index};
      commits[owner_of(queue)].emplace_back(Key{group, name, queue}, offset);
    }
  }
  std::size_t clamped = 0;
  for (CoreId core = 0; core < core_count(); ++core) {
    clamped += co_await shards_.call(core, &Shard::restore, std::move(commits[core]));
  }
  is_loaded_ = true;
  if (clamped > 0) log::warn("moved {} consumer offsets back to the ends of their queues", clamped);

  // The file must be right before new messages give its old offsets a meaning again.
  if (is_stale || clamped > 0) co_return co_await save_now();
  co_return {};
}

Task<Result<void>> ConsumerOffsets::stop() {
  // A core's note of its last change may still be on its way.
  if (is_loaded_) note_change();
  co_return co_await LazySaver::stop();
}

void ConsumerOffsets::commit(Key key, QueueOffset offset) {
  const CoreId owner = owner_of(key.queue);
  post_to(owner, [this, key = std::move(key), offset] { shards_.local().commit(key, offset); });
}

Task<std::optional<QueueOffset>> ConsumerOffsets::find(Key key) {
  const CoreId owner = owner_of(key.queue);
  co_return co_await shards_.call(owner, &Shard::find, std::move(key));
}

Task<void> ConsumerOffsets::forget_group(std::string group) {
  co_await shards_.call_all(&Shard::forget_group, std::move(group));
}

Task<Result<void>> ConsumerOffsets::save_at_once() {
  co_return co_await call_on(catalog_core, static_cast<LazySaver&>(*this), &LazySaver::save_now);
}

void ConsumerOffsets::reset(const Key& key, QueueOffset target, ResetMarks::Connections audience) {
  shards_.local().reset(key, target, std::move(audience));
}

ResetMarks& ConsumerOffsets::marks(CoreId core) { return shards_.of(core).marks(); }

Task<Result<void>> ConsumerOffsets::save() {
  std::vector<std::vector<protocol::ConsumerOffsets>> parts;
  for (CoreId core = 0; core < core_count(); ++core) {
    parts.push_back(co_await shards_.call(core, &Shard::collect));
  }
  version_ = {.counter = version_.counter + 1, .timestamp_ms = wall_time_ms()};
  std::string text = co_await run_blocking([&, version = version_] {
    return to_json(protocol::ConsumerOffsetTable{version, merged(std::move(parts))});
  });
  co_return co_await replace_state_file(store_.disk(), path(), std::move(text));
}

std::string ConsumerOffsets::path() const {
  return store_.layout().config_directory() + "/consumerOffset.json";
}

}  // namespace ramjet::broker
