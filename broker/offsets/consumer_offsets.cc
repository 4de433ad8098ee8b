#include "broker/offsets/consumer_offsets.h"

#include <map>
#include <vector>

#include "broker/offsets/offset_shard.h"
#include "protocol/names.h"
#include "runtime/blocking.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

using store::QueueOffset;

/// A save adds one to the version's counter, and a rewind this much. RocketMQ's slaves copy the
/// counter too, and add little, so it tells whether any slave's offsets are from before a rewind.
constexpr std::int64_t rewind_step = std::int64_t{1} << 32;

std::int64_t rewinds_of(const protocol::DataVersion& version) {
  return version.counter / rewind_step;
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
  if (!store_.is_leading()) {
    catalog_.on_topic_deleted([this](const std::string& topic) {
      if (deleted_in_round_) deleted_in_round_->insert(topic);
    });
  }
  if (!loaded->has_value()) {
    if (!store_is_new_) log::warn("{} is missing, so no group has an offset", file_.path());
    is_loaded_ = true;
    note_change();
    co_return {};
  }
  auto& [version, entries] = **loaded;
  version_ = version;
  inherited_ms_ = version.timestamp_ms;
  std::erase_if(entries,
                [](const auto& entry) { return !protocol::check_topic_name(entry.topic); });

  std::vector<std::string> names;
  for (const protocol::ConsumerOffsets& entry : entries) names.push_back(entry.topic);
  const std::vector<store::TopicId> ids = co_await store_.open_topics(std::move(names));
  std::vector<Share> all;
  for (std::size_t i = 0; i < ids.size(); ++i) all.push_back({ids[i], std::move(entries[i])});
  auto shares = deal(all);
  // All at once: a save's call to any core must come after this one.
  Gate calls;
  for (CoreId core = 0; core < core_count(); ++core) {
    calls.spawn(shards_.call(core, &Shard::replace, std::move(shares[core])));
  }
  co_await calls.drain();
  is_loaded_ = true;
  if (!store_.is_leading()) co_return {};
  // It is no rewind yet, or the progress that was made on the slaves would be passed over.
  co_return co_await clamp(/*is_rewind=*/false);
}

Task<Result<void>> ConsumerOffsets::stop() {
  // A core's note of its last change may still be on its way.
  if (is_loaded_) note_change();
  co_return co_await LazySaver::stop();
}

std::vector<std::vector<ConsumerOffsets::Share>> ConsumerOffsets::deal(
    const std::vector<Share>& entries) {
  std::vector<std::vector<Share>> shares(core_count());
  for (const auto& [topic, offsets] : entries) {
    std::map<CoreId, std::map<std::int32_t, QueueOffset>> by_core;
    for (const auto& entry : offsets.by_queue)
      by_core[store::owner_of({topic, entry.first})].insert(entry);
    for (auto& [core, by_queue] : by_core) {
      shares[core].push_back({topic, {offsets.topic, offsets.group, std::move(by_queue)}});
    }
  }
  return shares;
}

std::vector<std::vector<ConsumerOffsets::Share>> ConsumerOffsets::deal_known(
    std::vector<protocol::ConsumerOffsets> entries) {
  std::vector<Share> known;
  for (protocol::ConsumerOffsets& entry : entries) {
    const Topic* topic = catalog_.view().find_topic(entry.topic);
    if (topic != nullptr) known.push_back({topic->id, std::move(entry)});
  }
  return deal(known);
}

Task<Result<void>> ConsumerOffsets::clamp(bool is_rewind) {
  std::size_t changed = 0;
  for (CoreId core = 0; core < core_count(); ++core) {
    changed += co_await shards_.call(core, &Shard::clamp);
  }
  if (changed == 0) co_return {};
  log::warn(
      "moved {} consumer offsets back to the ends of their queues, or dropped them with their "
      "topics",
      changed);
  version_.counter += is_rewind ? rewind_step : 0;

  // The file must be right before new messages give its old offsets a meaning again. A full disk
  // takes none, and the save is tried again.
  const auto saved = co_await save_both_copies();
  co_return saved || is_out_of_space(saved.error()) ? Result<void>() : saved;
}

void ConsumerOffsets::commit(Key key, QueueOffset offset) {
  const CoreId owner = owner_of(key.queue);
  post_to(owner, [this, key = std::move(key), offset] { shards_.local().commit(key, offset); });
}

void ConsumerOffsets::begin(Key key, QueueOffset offset) {
  const CoreId owner = owner_of(key.queue);
  post_to(owner, [this, key = std::move(key), offset] {
    if (!find_here(key.queue, key.group)) store_here(key, offset);
  });
}

Task<void> ConsumerOffsets::commit_and_wait(Key key, QueueOffset offset) {
  const CoreId owner = owner_of(key.queue);
  co_await shards_.call(owner, &Shard::commit, std::move(key), offset);
}

Task<std::optional<QueueOffset>> ConsumerOffsets::find(Key key) {
  const CoreId owner = owner_of(key.queue);
  co_return co_await shards_.call(owner, &Shard::query, std::move(key));
}

Task<void> ConsumerOffsets::forget_group(std::string group) {
  co_await shards_.call_all(&Shard::forget_group, std::move(group));
}

Task<Result<void>> ConsumerOffsets::save_at_once() {
  co_return co_await call_on(catalog_core, *this, &ConsumerOffsets::save_rewind);
}

Task<Result<void>> ConsumerOffsets::save_rewind() {
  if (store_.is_leading()) version_.counter += rewind_step;
  co_return co_await save_both_copies();
}

/// The second save turns the first into the backup, which a start may fall back to.
Task<Result<void>> ConsumerOffsets::save_both_copies() {
  auto saved = co_await save_now();
  if (saved) saved = co_await save_now();
  co_return saved;
}

void ConsumerOffsets::reset(const Key& key, QueueOffset target, ResetMarks::Connections audience) {
  shards_.local().reset(key, target, std::move(audience));
}

ResetMarks& ConsumerOffsets::marks(CoreId core) { return shards_.of(core).marks(); }

Footprints& ConsumerOffsets::footprints(CoreId core) { return shards_.of(core).footprints(); }

std::optional<QueueOffset> ConsumerOffsets::find_here(store::QueueId queue,
                                                      std::string_view group) {
  return shards_.local().find(queue, group);
}

void ConsumerOffsets::store_here(const Key& key, QueueOffset offset) {
  shards_.local().marks().forget(key.queue, key.group);
  shards_.local().commit(key, offset);
}

void ConsumerOffsets::on_reset(CoreId core, std::function<void(const Key&)> listener) {
  shards_.of(core).on_reset(std::move(listener));
}

void ConsumerOffsets::inspect(Place& place) { shards_.local().inspect(place); }

Task<std::vector<ConsumerOffsets::Reader>> ConsumerOffsets::readers(Reader like) {
  std::vector<Reader> all;
  for (CoreId core = 0; core < core_count(); ++core) {
    co_await shards_.call(core, &Shard::add_readers, &all, like);
  }
  co_return all;
}

Task<std::vector<protocol::ConsumerOffsets>> ConsumerOffsets::collect(Instant changed_since) {
  std::vector<protocol::ConsumerOffsets> all;
  for (CoreId core = 0; core < core_count(); ++core) {
    auto parts = co_await shards_.call(core, &Shard::collect, changed_since);
    std::ranges::move(parts, std::back_inserter(all));
  }
  co_return all;
}

/// The version is read first, here and in list(), so that it never claims a rewind too many.
Task<Result<void>> ConsumerOffsets::save() {
  version_ = {.counter = version_.counter + 1, .timestamp_ms = wall_time_ms()};
  const protocol::DataVersion version = version_;
  co_await shards_.call_all(&Shard::begin_save);
  std::vector<protocol::ConsumerOffsets> parts = co_await collect();
  std::string text = co_await run_blocking(
      [&] { return to_json(protocol::ConsumerOffsetTable{version, merged(std::move(parts))}); });
  co_return co_await file_.save(std::move(text));
}

Task<Result<protocol::AllConsumerOffsetsResponse>> ConsumerOffsets::list(
    protocol::GetAllConsumerOffsetsRequest request) {
  OffsetCopy copy{{.version = version_}, now().time_since_epoch().count()};
  copy.table.entries = co_await collect(Instant(Duration(request.since.value_or(0))));
  co_return co_await run_blocking([&] { return response_to(request, std::move(copy)); });
}

Task<Result<void>> ConsumerOffsets::fetch(const Source& master) {
  fetched_.reset();
  deleted_in_round_.emplace();
  if (master.is_new) copied_as_of_ = 0;
  // The largest tables take several calls.
  const Instant deadline = now() + 3 * Source::call_timeout;
  auto copy = co_await ask_for_offsets(master.connection, copied_as_of_, deadline);
  // The changes alone do not tell what has been deleted.
  if (copy && copied_as_of_ != 0 && rewinds_of(copy->table.version) != rewinds_of(version_)) {
    copied_as_of_ = 0;
    copy = co_await ask_for_offsets(master.connection, copied_as_of_, deadline);
  }
  if (!copy) co_return pass_on(copy);
  fetched_ = std::move(*copy);
  co_return {};
}

Task<Result<void>> ConsumerOffsets::adopt() {
  if (!fetched_) co_return {};
  auto [table, as_of] = *std::exchange(fetched_, std::nullopt);
  // These may be the offsets of an earlier topic of the same name. The next round will tell.
  const std::set<std::string> deleted = *std::exchange(deleted_in_round_, std::nullopt);
  const bool has_gaps = std::erase_if(table.entries, [&](const auto& entry) {
                          return deleted.contains(entry.topic);
                        }) > 0;

  auto shares = deal_known(std::move(table.entries));
  for (CoreId core = 0; core < core_count(); ++core) {
    if (copied_as_of_ == 0) {
      co_await shards_.call(core, &Shard::replace, std::move(shares[core]));
    } else if (!shares[core].empty()) {
      co_await shards_.call(core, &Shard::update, std::move(shares[core]));
    }
  }
  copied_as_of_ = has_gaps ? 0 : as_of.value_or(0);
  must_save_copy_ |= rewinds_of(table.version) != rewinds_of(version_);
  version_ = table.version;
  inherited_ms_ = table.version.timestamp_ms;
  if (!must_save_copy_) co_return {};
  auto saved = co_await save_both_copies();
  must_save_copy_ = !saved;
  co_return saved;
}

Task<Result<void>> ConsumerOffsets::lead() {
  fetched_.reset();
  deleted_in_round_.reset();
  co_return co_await clamp(/*is_rewind=*/true);
}

Task<Result<void>> ConsumerOffsets::take_progress(std::vector<OffsetCopy> slaves) {
  std::set<std::pair<std::string, std::string>> known;
  if (!slaves.empty()) {
    for (const auto& entry : co_await collect()) known.emplace(entry.topic, entry.group);
  }
  std::size_t advanced = 0;
  for (auto& [table, as_of] : slaves) {
    if (rewinds_of(table.version) < rewinds_of(version_)) {
      log::info(
          "passed over a slave's consumer offsets, which are from before a reset or deletion");
      continue;
    }
    // A slave of RocketMQ's keeps the offsets that its master has deleted.
    if (!as_of && rewinds_of(version_) > 0) {
      std::erase_if(table.entries,
                    [&](const auto& entry) { return !known.contains({entry.topic, entry.group}); });
    }
    auto shares = deal_known(std::move(table.entries));
    for (CoreId core = 0; core < core_count(); ++core) {
      advanced += co_await shards_.call(core, &Shard::advance, std::move(shares[core]));
    }
  }
  if (advanced == 0) co_return {};
  log::info("took {} newer consumer offsets from the slaves", advanced);
  co_return co_await clamp(/*is_rewind=*/true);
}

}  // namespace ramjet::broker
