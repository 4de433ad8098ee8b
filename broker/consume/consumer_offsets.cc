#include "broker/consume/consumer_offsets.h"

#include <map>
#include <vector>

#include "protocol/names.h"
#include "runtime/blocking.h"
#include "runtime/log.h"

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
  /// that come next. Yields how many were moved back or dropped.
  std::size_t restore(const Commits& commits) {
    std::size_t changed = 0;
    for (const auto& [key, offset] : commits) {
      const QueueOffset end = whole_.store_.queues(this_core()).range(key.queue).max;
      // Messages can outlast their topic's place in RocketMQ's files, and it may be created again.
      const bool is_deleted = end == 0 && view_.find_topic(key.topic) == nullptr;
      changed += is_deleted || offset > end ? 1 : 0;
      if (!is_deleted) offsets_of(key)[key.queue.index] = std::min(offset, end);
    }
    return changed;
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

  /// Has the next change noted again.
  void begin_save() { change_is_noted_ = false; }

  std::vector<protocol::ConsumerOffsets> collect() const {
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
std::vector<protocol::ConsumerOffsets> merged(std::vector<protocol::ConsumerOffsets> parts) {
  std::map<std::pair<std::string, std::string>, std::map<std::int32_t, QueueOffset>> joined;
  for (auto& part : parts) joined[{part.topic, part.group}].merge(part.by_queue);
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
  auto loaded = co_await file_.load(protocol::parse_consumer_offset_table);
  if (!loaded) co_return pass_on(loaded);
  if (!loaded->has_value()) {
    if (!store_is_new_) log::warn("{} is missing, so no group has an offset", file_.path());
    is_loaded_ = true;
    note_change();
    co_return {};
  }
  auto& [version, entries] = **loaded;
  version_ = version;
  std::size_t changed = std::erase_if(
      entries, [](const auto& entry) { return !protocol::check_topic_name(entry.topic); });

  std::vector<std::string> names;
  for (const protocol::ConsumerOffsets& entry : entries) names.push_back(entry.topic);
  const std::vector<store::TopicId> ids = co_await store_.open_topics(std::move(names));
  std::vector<Shard::Commits> commits(core_count());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    for (const auto& [index, offset] : entries[i].by_queue) {
      const store::QueueId queue{ids[i], index};
      commits[owner_of(queue)].emplace_back(Key{entries[i].group, entries[i].topic, queue}, offset);
    }
  }
  for (CoreId core = 0; core < core_count(); ++core) {
    changed += co_await shards_.call(core, &Shard::restore, std::move(commits[core]));
  }
  is_loaded_ = true;
  if (changed == 0) co_return {};
  log::warn(
      "moved {} consumer offsets back to the ends of their queues, or dropped them with their "
      "topics",
      changed);

  // The file must be right before new messages give its old offsets a meaning again. A full disk
  // takes none, and the save is tried again.
  const auto saved = co_await save_both_copies();
  co_return saved || is_out_of_space(saved.error()) ? Result<void>() : saved;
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
  co_return co_await call_on(catalog_core, *this, &ConsumerOffsets::save_both_copies);
}

Task<Result<void>> ConsumerOffsets::save_both_copies() {
  auto saved = co_await save_now();
  if (saved) saved = co_await save_now();
  co_return saved;
}

void ConsumerOffsets::reset(const Key& key, QueueOffset target, ResetMarks::Connections audience) {
  shards_.local().reset(key, target, std::move(audience));
}

ResetMarks& ConsumerOffsets::marks(CoreId core) { return shards_.of(core).marks(); }

Task<std::vector<protocol::ConsumerOffsets>> ConsumerOffsets::collect() {
  std::vector<protocol::ConsumerOffsets> all;
  for (CoreId core = 0; core < core_count(); ++core) {
    auto parts = co_await shards_.call(core, &Shard::collect);
    std::ranges::move(parts, std::back_inserter(all));
  }
  co_return all;
}

Task<Result<void>> ConsumerOffsets::save() {
  co_await shards_.call_all(&Shard::begin_save);
  std::vector<protocol::ConsumerOffsets> parts = co_await collect();
  version_ = {.counter = version_.counter + 1, .timestamp_ms = wall_time_ms()};
  std::string text = co_await run_blocking([&, version = version_] {
    return to_json(protocol::ConsumerOffsetTable{version, merged(std::move(parts))});
  });
  co_return co_await file_.save(std::move(text));
}

}  // namespace ramjet::broker
