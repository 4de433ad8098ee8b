#include "broker/catalog/catalog.h"

#include <algorithm>
#include <map>

#include "broker/catalog/system_topics.h"
#include "broker/role/refusal.h"
#include "protocol/codes.h"
#include "protocol/names.h"
#include "protocol/text.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

Failure unconfirmed() {
  return fail(protocol::ResponseCode::service_not_available,
              "too few replicas have confirmed the last change to a topic or group; it takes "
              "effect if they do, and until then no other can be made");
}

Failure no_room_for(std::string_view name) {
  return fail(protocol::ResponseCode::system_error,
              "cannot create {}: a broker holds at most {} topics and as many groups", name,
              Catalog::max_entries);
}

}  // namespace

Task<Result<void>> Catalog::load() {
  co_await journal_.open();
  const store::QueueRange journal = co_await journal_.range();
  is_replica_ = !store_.is_leading();
  const auto positions = co_await snapshots_.load(journal.min);
  if (!positions) co_return pass_on(positions);
  if (auto replayed = co_await replay(tables_, *positions, journal.max); !replayed)
    co_return replayed;
  add_system_entries(tables_);
  co_await publish(changes_between({}, tables_));
  co_await views_.call_all(&CatalogView::forbid, tables_.forbidden);

  // A replica's snapshots may know of changes that it has yet to confirm again.
  const auto [older, newer] = std::minmax(
      {positions->topics.value_or(journal.max), positions->groups.value_or(journal.max)});
  unread_ = journal.max;
  tables_.journal_end = is_replica_ ? std::max(older, journal.max) : journal.max;
  is_unplaced_ = !positions->topics || !positions->groups || newer > tables_.journal_end;
  snapshots_.note_change();
  if (auto placed = co_await place_snapshots(); !placed) {
    if (!is_out_of_space(placed.error())) co_return placed;
    log::warn("topics and groups cannot change for now: {}", placed.error().message);
  }

  if (!is_replica_) co_return co_await begin_log();
  is_following_ = true;
  background_.spawn(follow());
  co_return {};
}

Task<Result<void>> Catalog::stop() {
  stopping_.request();
  co_await end_following();
  co_return co_await snapshots_.stop();
}

Task<Result<void>> Catalog::let_go_below(store::LogOffset start) {
  Semaphore::Permit alone = co_await changing_.acquire();
  const auto first_kept = co_await journal_.first_offset_from(start);
  const auto first = co_await journal_.first_offset_from(store_.log_start());
  if (!first_kept || !first) co_return pass_on(first ? first_kept : first);
  if (is_replica_) {
    if (auto caught_up = co_await catch_up(); !caught_up) co_return caught_up;
  }
  alone = {};
  co_return *first_kept > *first ? co_await snapshots_.cover(*first_kept) : Result<void>();
}

Task<Result<void>> Catalog::replay(Tables& tables, Snapshots::Positions from,
                                   store::QueueOffset end) {
  const store::QueueOffset first_topic = from.topics.value_or(end);
  const store::QueueOffset first_group = from.groups.value_or(end);
  for (store::QueueOffset offset = std::min(first_topic, first_group); offset < end;) {
    const auto changes = co_await journal_.read(offset, end);
    if (!changes) co_return pass_on(changes);
    for (const std::optional<AnyChange>& change : *changes) {
      const bool is_topic = change && std::holds_alternative<TopicChange>(*change);
      if (change && offset >= (is_topic ? first_topic : first_group)) tables.apply(*change);
      ++offset;
    }
  }
  co_return {};
}

/// These follow from the options, so they are not in the journal.
void Catalog::add_system_entries(Tables& tables) const {
  tables.apply(TopicChange{std::string(protocol::auto_create_topic)});
  for (protocol::TopicConfig& topic : system_topics(options_)) {
    if (is_internal_topic(topic.name) || !tables.topics.entries.contains(topic.name)) {
      tables.apply(change_to(std::move(topic)));
    }
  }
  for (protocol::GroupConfig& group : system_groups()) {
    if (!tables.groups.entries.contains(group.name)) tables.apply(change_to(std::move(group)));
  }
}

Task<void> Catalog::heed_options() {
  const Semaphore::Permit alone = co_await changing_.acquire();
  TopicChange model{std::string(protocol::auto_create_topic)};
  for (protocol::TopicConfig& topic : system_topics(options_)) {
    if (topic.name == model.name) model = change_to(std::move(topic));
  }
  if (!is_needed(tables_.topics, model, Existing::replace).value_or(true)) co_return;
  tables_.apply(model);
  snapshots_.note_change();
  co_await publish({std::move(model)});
}

/// The tables have these changes already, and perhaps later ones. A topic that was deleted leaves
/// the views even if the tables have another of its name, which has another id.
Task<void> Catalog::publish(std::vector<AnyChange> changes) {
  std::vector<GroupChange> groups;
  std::vector<std::string> deleted;
  std::vector<std::string> present;
  std::vector<Topic> topics;
  bool changes_reading = false;
  for (AnyChange& change : changes) {
    if (std::holds_alternative<ReadingChange>(change)) {
      changes_reading = true;
      continue;
    }
    if (auto* group = std::get_if<GroupChange>(&change)) {
      assumed_groups_.erase(group->name);
      groups.push_back(std::move(*group));
      continue;
    }
    const auto& [name, entry] = std::get<TopicChange>(change);
    if (entry == nullptr) deleted.push_back(name);
    const auto found = tables_.topics.entries.find(name);
    if (found == tables_.topics.entries.end()) continue;
    present.push_back(name);
    topics.push_back({.config = found->second, .is_internal = is_internal_topic(name)});
  }

  if (!deleted.empty()) co_await views_.call_all(&CatalogView::remove_topics, deleted);
  if (!topics.empty()) {
    const std::vector<store::TopicId> ids = co_await store_.open_topics(present);
    for (std::size_t i = 0; i < ids.size(); ++i) topics[i].id = ids[i];
    co_await views_.call_all(&CatalogView::put_topics, std::move(topics));
  }
  if (!groups.empty()) co_await views_.call_all(&CatalogView::apply_to_groups, std::move(groups));

  if (changes_reading) co_await views_.call_all(&CatalogView::forbid, tables_.forbidden);
  for (const Listener& listener : deletion_listeners_) std::ranges::for_each(deleted, listener);
  for (const Listener& listener : change_listeners_) {
    std::ranges::for_each(deleted, listener);
    std::ranges::for_each(present, listener);
  }
}

/// A snapshot with no true position would hide the changes that follow it.
Task<Result<void>> Catalog::place_snapshots() {
  if (!is_unplaced_) co_return {};
  snapshots_.disown();
  auto covered = co_await snapshots_.cover(tables_.journal_end);
  is_unplaced_ = !covered;
  co_return covered;
}

/// A record that settles another names it by its log offset, where 0 stands for none. So the log's
/// first record must not be a message.
Task<Result<void>> Catalog::begin_log() {
  if (store_.confirmed_end() > 0) co_return {};
  if (!options_.replication.waits_for_replicas()) co_return co_await restate_a_group();
  // No replica can come before the broker has started. This call reaches the writer after the
  // record.
  background_.spawn(begin_log_patiently());
  std::ignore = co_await store_.statistics();
  co_return {};
}

Task<void> Catalog::begin_log_patiently() {
  while (store_.confirmed_end() == 0 && !co_await restate_a_group()) {
    if (!co_await stopping_.sleep_for(20ms)) break;
  }
}

/// Writes a record that changes nothing.
Task<Result<void>> Catalog::restate_a_group() {
  const Semaphore::Permit alone = co_await changing_.acquire();
  if (has_pending_change()) co_return unconfirmed();
  const auto& [name, group] = *tables_.groups.entries.begin();
  co_return co_await record({GroupChange{name, group}});
}

Task<Result<void>> Catalog::put_topic(protocol::TopicConfig topic) {
  co_return co_await call_on(catalog_core, *this, &Catalog::change_topic,
                             change_to(std::move(topic)), Existing::replace);
}

Task<Result<void>> Catalog::put_topics(std::vector<protocol::TopicConfig> topics) {
  // With the longest names and attributes, they fit the smallest segment.
  constexpr std::size_t per_append = 256;
  Result<void> done;
  for (std::span rest(topics); !rest.empty() && done;) {
    const auto some = rest.first(std::min(rest.size(), per_append));
    done = co_await call_on(catalog_core, *this, &Catalog::change_topics, some);
    rest = rest.subspan(some.size());
  }
  co_return done;
}

Task<Result<void>> Catalog::put_group(protocol::GroupConfig group) {
  co_return co_await call_on(catalog_core, *this, &Catalog::change_group,
                             change_to(std::move(group)), Existing::replace);
}

Task<Result<void>> Catalog::ensure_topic(protocol::TopicConfig topic) {
  if (view().find_topic(topic.name) != nullptr) co_return {};
  co_return co_await call_on(catalog_core, *this, &Catalog::change_topic,
                             change_to(std::move(topic)), Existing::keep);
}

Task<Result<void>> Catalog::ensure_group(std::string name) {
  if (view().find_group(name) != nullptr) co_return {};
  if (!options_.auto_create_groups && !is_system_group(name)) co_return no_such_group(name);
  if (const auto named = protocol::check_group_name(name); !named) {
    co_return fail(protocol::ResponseCode::subscription_group_not_exist, "{}",
                   named.error().message);
  }
  co_return co_await call_on(catalog_core, *this, &Catalog::change_group,
                             change_to(protocol::GroupConfig{.name = std::move(name)}),
                             Existing::keep);
}

Task<Result<void>> Catalog::delete_topic(std::string name) {
  co_return co_await call_on(catalog_core, *this, &Catalog::change_topic,
                             TopicChange{std::move(name)}, Existing::replace);
}

Task<Result<void>> Catalog::delete_group(std::string name) {
  co_return co_await call_on(catalog_core, *this, &Catalog::change_group,
                             GroupChange{std::move(name)}, Existing::replace);
}

Task<Result<void>> Catalog::set_reading(ReadingChange change) {
  co_return co_await call_on(catalog_core, *this, &Catalog::change_reading, std::move(change));
}

template <typename Config>
Result<bool> Catalog::is_needed(const Table<Config>& table, const Change<Config>& change,
                                Existing existing) {
  const auto found = table.entries.find(change.name);
  if (change.entry == nullptr) return found != table.entries.end();
  if (found != table.entries.end())
    return existing == Existing::replace && *found->second != *change.entry;
  if (table.entries.size() < max_entries) return true;
  return no_room_for(change.name);
}

/// An elected master's append may wait for replicas without end, and its clients must not.
Task<Result<void>> Catalog::record(std::vector<AnyChange> changes,
                                   std::optional<store::TopicId> drops) {
  if (auto placed = co_await place_snapshots(); !placed) co_return placed;
  last_outcome_.reset();
  background_.spawn(append_and_publish(std::move(changes), drops));
  const ReplicationOptions& replication = options_.replication;
  if (has_pending_change() && replication.role == ReplicationRole::elected) {
    co_await recorded_.wait_until(now() + replication.failover_timeout);
  } else if (has_pending_change()) {
    co_await recorded_.wait();
  }
  co_return last_outcome_.value_or(unconfirmed());
}

Task<void> Catalog::append_and_publish(std::vector<AnyChange> changes,
                                       std::optional<store::TopicId> drops) {
  const auto offset = co_await journal_.append(changes, drops);
  if (offset) {
    for (const AnyChange& change : changes) tables_.apply(change);
    tables_.journal_end = *offset + std::ssize(changes);
    snapshots_.note_change();
    co_await publish(std::move(changes));
  }
  last_outcome_ = offset.map([](store::QueueOffset) {});
  recorded_.notify_all();
}

Task<Result<void>> Catalog::change_topic(TopicChange change, Existing existing) {
  if (auto named = protocol::check_topic_name(change.name); !named) co_return named;
  const Semaphore::Permit alone = co_await changing_.acquire();
  if (has_pending_change()) co_return unconfirmed();
  const auto needed = is_needed(tables_.topics, change, existing);
  if (!needed || !*needed) co_return needed.map([](bool) {});
  if (is_replica_) co_return replica_takes_no("changes to topics");

  std::optional<store::TopicId> drops;
  if (change.entry == nullptr) drops = (co_await store_.open_topics({change.name})).front();
  if (auto recorded = co_await record({change}, drops); !recorded) co_return recorded;
  if (drops) {
    log::info("deleted topic {}", change.name);
  } else {
    log::info("topic {} has {} write and {} read queues", change.name, change.entry->write_queues,
              change.entry->read_queues);
  }
  co_return {};
}

Task<Result<void>> Catalog::change_topics(std::span<protocol::TopicConfig> topics) {
  const Semaphore::Permit alone = co_await changing_.acquire();
  if (has_pending_change()) co_return unconfirmed();
  if (is_replica_) co_return replica_takes_no("changes to topics");
  std::map<std::string, protocol::TopicConfig*> last_by_name;
  for (protocol::TopicConfig& topic : topics) last_by_name[topic.name] = &topic;

  std::vector<AnyChange> changes;
  std::size_t count = tables_.topics.entries.size();
  for (const auto& [name, topic] : last_by_name) {
    const bool is_new = !tables_.topics.entries.contains(name);
    if (is_new && ++count > max_entries) co_return no_room_for(name);
    TopicChange change = change_to(std::move(*topic));
    const auto needed = is_needed(tables_.topics, change, Existing::replace);
    if (!needed) co_return pass_on(needed);
    if (*needed) changes.emplace_back(std::move(change));
  }
  if (changes.empty()) co_return {};
  log::info("creating or changing {} from a list", protocol::counted(std::ssize(changes), "topic"));
  co_return co_await record(std::move(changes));
}

Task<Result<void>> Catalog::change_group(GroupChange change, Existing existing) {
  if (auto named = protocol::check_group_name(change.name); !named) co_return named;
  const Semaphore::Permit alone = co_await changing_.acquire();
  if (has_pending_change()) co_return unconfirmed();
  if (is_replica_ && existing == Existing::replace) co_return replica_takes_no("changes to groups");
  const auto needed = is_needed(tables_.groups, change, existing);
  if (!needed || !*needed) co_return needed.map([](bool) {});
  if (is_replica_) co_return co_await assume_group(std::move(change));
  co_return co_await record({std::move(change)});
}

Task<Result<void>> Catalog::change_reading(ReadingChange change) {
  const Semaphore::Permit alone = co_await changing_.acquire();
  if (has_pending_change()) co_return unconfirmed();
  if (view().may_read(change.group, change.topic) == change.is_allowed) co_return {};
  if (is_replica_) co_return replica_takes_no("changes to groups");
  if (!change.is_allowed) {
    if (!tables_.groups.entries.contains(change.group)) co_return no_such_group(change.group);
    if (!tables_.topics.entries.contains(change.topic)) co_return no_such_topic(change.topic);
  }
  co_return co_await record({std::move(change)});
}

}  // namespace ramjet::broker
