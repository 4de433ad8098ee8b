#include "broker/catalog/tables.h"

#include "runtime/clock.h"

namespace ramjet::broker {
namespace {

void advance(protocol::DataVersion& version) {
  version.counter += 1;
  version.timestamp_ms = wall_time_ms();
}

template <typename Config>
void apply_to(Table<Config>& table, const Change<Config>& change) {
  if (change.entry != nullptr) {
    table.entries.insert_or_assign(change.name, change.entry);
  } else {
    table.entries.erase(change.name);
  }
  advance(table.version);
}

template <typename Config>
void add_changes(std::vector<AnyChange>& changes, const Table<Config>& from,
                 const Table<Config>& to) {
  for (const auto& [name, entry] : from.entries) {
    if (!to.entries.contains(name)) changes.emplace_back(Change<Config>{name});
  }
  for (const auto& [name, entry] : to.entries) {
    const auto found = from.entries.find(name);
    if (found == from.entries.end() || *found->second != *entry)
      changes.emplace_back(Change<Config>{name, entry});
  }
}

}  // namespace

void Tables::apply(const TopicChange& change) { apply_to(topics, change); }

void Tables::apply(const GroupChange& change) {
  apply_to(groups, change);
  if (change.entry == nullptr) forbidden.erase(change.name);
}

void Tables::apply(const ReadingChange& change) {
  auto& by_topic = forbidden[change.group];
  std::int32_t& bits = by_topic[change.topic];
  bits =
      (bits & ~protocol::permission::read) | (change.is_allowed ? 0 : protocol::permission::read);
  if (bits == 0) by_topic.erase(change.topic);
  if (by_topic.empty()) forbidden.erase(change.group);
  advance(groups.version);
}

void Tables::apply(const AnyChange& change) {
  std::visit([this](const auto& one) { apply(one); }, change);
}

std::vector<AnyChange> changes_between(const Tables& from, const Tables& to) {
  std::vector<AnyChange> changes;
  add_changes(changes, from.topics, to.topics);
  add_changes(changes, from.groups, to.groups);
  return changes;
}

}  // namespace ramjet::broker
