#include "broker/catalog/catalog.h"

#include "broker/catalog/system_topics.h"
#include "protocol/codes.h"
#include "protocol/names.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

Topic topic_of(Entry<protocol::TopicConfig> config, store::TopicId id) {
  const bool is_internal = is_internal_topic(config->name);
  return {std::move(config), id, is_internal};
}

}  // namespace

Task<Result<void>> Catalog::load() {
  const store::QueueRange journal = co_await journal_.open();
  tables_.journal_end = journal.max;
  const auto positions = co_await snapshots_.load(journal.min);
  if (!positions) co_return pass_on(positions);
  if (auto replayed = co_await replay(*positions); !replayed) co_return replayed;
  add_system_entries();
  co_await publish_all();

  // A record that settles another names it by its log offset, where 0 stands for none. So the log's
  // first record must not be a message.
  if (store_.confirmed_end() == 0) {
    const auto& [name, group] = *tables_.groups.entries.begin();
    if (auto recorded = co_await record(GroupChange{name, group}, std::nullopt); !recorded)
      co_return recorded;
  }

  // A snapshot with no true position would hide the changes that follow it.
  const auto is_placed = [this](auto position) {
    return position && *position <= tables_.journal_end;
  };
  snapshots_.note_change();
  if (is_placed(positions->topics) && is_placed(positions->groups)) co_return {};
  auto covered = co_await snapshots_.cover(tables_.journal_end);
  if (covered || !is_out_of_space(covered.error())) co_return covered;
  log::warn("topics and groups cannot change for now: {}", covered.error().message);
  is_unplaced_ = true;
  co_return {};
}

Task<Result<void>> Catalog::let_go_below(store::LogOffset start) {
  Semaphore::Permit alone = co_await changing_.acquire();
  const auto first_kept = co_await journal_.first_offset_from(start);
  const auto first = co_await journal_.first_offset_from(store_.log_start());
  alone = {};
  if (!first_kept || !first) co_return pass_on(first ? first_kept : first);
  co_return *first_kept > *first ? co_await snapshots_.cover(*first_kept) : Result<void>();
}

Task<Result<void>> Catalog::replay(Snapshots::Positions positions) {
  const store::QueueOffset first_topic = positions.topics.value_or(tables_.journal_end);
  const store::QueueOffset first_group = positions.groups.value_or(tables_.journal_end);
  store::QueueOffset offset = std::min(first_topic, first_group);
  while (offset < tables_.journal_end) {
    const auto changes = co_await journal_.read(offset);
    if (!changes) co_return pass_on(changes);
    for (const std::optional<AnyChange>& change : *changes) {
      const store::QueueOffset its_offset = offset++;
      if (!change) {
        log::warn("a change to a topic or group was lost to a repair of the log");
      } else if (its_offset >=
                 (std::holds_alternative<TopicChange>(*change) ? first_topic : first_group)) {
        std::visit([this](const auto& one) { tables_.apply(one); }, *change);
      }
    }
  }
  co_return {};
}

/// These follow from the options, so they are not in the journal.
void Catalog::add_system_entries() {
  tables_.apply(TopicChange{std::string(protocol::auto_create_topic)});
  for (protocol::TopicConfig& topic : system_topics(options_)) {
    if (is_internal_topic(topic.name) || !tables_.topics.entries.contains(topic.name)) {
      tables_.apply(change_to(std::move(topic)));
    }
  }
  for (protocol::GroupConfig& group : system_groups()) {
    if (!tables_.groups.entries.contains(group.name)) tables_.apply(change_to(std::move(group)));
  }
}

Task<void> Catalog::publish_all() {
  std::vector<std::string> names;
  for (const auto& [name, entry] : tables_.topics.entries) names.push_back(name);
  const std::vector<store::TopicId> ids = co_await store_.open_topics(std::move(names));

  std::vector<Topic> topics;
  for (const auto& [name, entry] : tables_.topics.entries) {
    topics.push_back(topic_of(entry, ids[topics.size()]));
  }
  std::vector<GroupChange> groups;
  for (const auto& [name, entry] : tables_.groups.entries) groups.push_back({name, entry});
  co_await views_.call_all(&CatalogView::put_topics, std::move(topics));
  co_await views_.call_all(&CatalogView::apply_to_groups, std::move(groups));
  co_await views_.call_all(&CatalogView::forbid, tables_.forbidden);
}

void Catalog::on_topic_changed(std::function<void(const std::string&)> listener) {
  topic_listeners_.push_back(std::move(listener));
}

Task<Result<void>> Catalog::put_topic(protocol::TopicConfig topic) {
  co_return co_await call_on(catalog_core, *this, &Catalog::change_topic,
                             change_to(std::move(topic)), Existing::replace);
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

template <typename Config>
Result<bool> Catalog::is_needed(const Table<Config>& table, const Change<Config>& change,
                                Existing existing) {
  const auto found = table.entries.find(change.name);
  if (change.entry == nullptr) return found != table.entries.end();
  if (found != table.entries.end())
    return existing == Existing::replace && *found->second != *change.entry;
  if (table.entries.size() < max_entries) return true;
  return fail(protocol::ResponseCode::system_error,
              "cannot create {}: a broker holds at most {} topics and as many groups", change.name,
              max_entries);
}

template <typename Config>
Task<Result<void>> Catalog::record(const Change<Config>& change,
                                   std::optional<store::TopicId> drops) {
  if (is_unplaced_) {
    if (auto covered = co_await snapshots_.cover(tables_.journal_end); !covered) co_return covered;
    is_unplaced_ = false;
  }
  const auto offset = co_await journal_.append(change, drops);
  if (!offset) co_return pass_on(offset);
  tables_.apply(change);
  tables_.journal_end = *offset + 1;
  snapshots_.note_change();
  co_return {};
}

Task<Result<void>> Catalog::change_topic(TopicChange change, Existing existing) {
  if (auto named = protocol::check_topic_name(change.name); !named) co_return named;
  const Semaphore::Permit alone = co_await changing_.acquire();
  const auto needed = is_needed(tables_.topics, change, existing);
  if (!needed || !*needed) co_return needed.map([](bool) {});

  const store::TopicId id = (co_await store_.open_topics({change.name})).front();
  const bool is_deletion = change.entry == nullptr;
  auto recorded = co_await record(change, is_deletion ? std::optional(id) : std::nullopt);
  if (!recorded) co_return recorded;

  if (is_deletion) {
    log::info("deleted topic {}", change.name);
    co_await views_.call_all(&CatalogView::remove_topic, change.name);
  } else {
    log::info("topic {} has {} write and {} read queues", change.name, change.entry->write_queues,
              change.entry->read_queues);
    co_await views_.call_all(&CatalogView::put_topics, std::vector{topic_of(change.entry, id)});
  }
  for (const auto& listener : topic_listeners_) listener(change.name);
  co_return {};
}

Task<Result<void>> Catalog::change_group(GroupChange change, Existing existing) {
  if (auto named = protocol::check_group_name(change.name); !named) co_return named;
  const Semaphore::Permit alone = co_await changing_.acquire();
  const auto needed = is_needed(tables_.groups, change, existing);
  if (!needed || !*needed) co_return needed.map([](bool) {});

  if (auto recorded = co_await record(change, std::nullopt); !recorded) co_return recorded;
  co_await views_.call_all(&CatalogView::apply_to_groups, std::vector{std::move(change)});
  co_return {};
}

}  // namespace ramjet::broker
