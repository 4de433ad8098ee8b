#include "broker/catalog/snapshots.h"

#include <vector>

#include "protocol/names.h"
#include "runtime/blocking.h"
#include "runtime/state_file.h"

namespace ramjet::broker {
namespace {

/// A missing file is an empty table that lacks the whole journal.
template <typename Body>
Task<Result<Body>> load_file(Disk& disk, std::string path,
                             Result<Body> (*parse)(std::string_view)) {
  const auto text = co_await read_state_file(disk, path);
  if (!text) co_return pass_on(text);
  if (!text->has_value()) co_return Body{.catalog_offset = 0};
  auto body = parse(**text);
  if (!body) co_return pass_on(body, "cannot use " + path);
  co_return std::move(body);
}

template <typename Config>
void fill(Table<Config>& table, protocol::DataVersion version, std::vector<Config> configs) {
  table.version = version;
  for (Config& config : configs) {
    auto [name, entry] = change_to(std::move(config));
    table.entries.emplace_hint(table.entries.end(), std::move(name), std::move(entry));
  }
}

template <typename Config>
std::vector<Entry<Config>> entries_of(const Table<Config>& table) {
  std::vector<Entry<Config>> entries;
  entries.reserve(table.entries.size());
  for (const auto& [name, entry] : table.entries) entries.push_back(entry);
  return entries;
}

template <typename Config>
std::vector<Config> copies_of(const std::vector<Entry<Config>>& entries) {
  std::vector<Config> configs;
  configs.reserve(entries.size());
  for (const Entry<Config>& entry : entries) configs.push_back(*entry);
  return configs;
}

}  // namespace

Task<Result<Snapshots::Positions>> Snapshots::load() {
  auto topics = co_await load_file(store_.disk(), topics_path(), protocol::parse_topic_table);
  if (!topics) co_return pass_on(topics);
  auto groups = co_await load_file(store_.disk(), groups_path(), protocol::parse_group_table);
  if (!groups) co_return pass_on(groups);
  for (const protocol::TopicConfig& topic : topics->topics) {
    const auto named = protocol::check_topic_name(topic.name);
    if (!named) co_return pass_on(named, "cannot use " + topics_path());
    if (std::max(topic.read_queues, topic.write_queues) > store::max_queues_per_topic) {
      co_return fail(std::errc::invalid_argument, "cannot use {}: topic {} has more than {} queues",
                     topics_path(), topic.name, store::max_queues_per_topic);
    }
  }

  fill(tables_.topics, topics->version, std::move(topics->topics));
  fill(tables_.groups, groups->version, std::move(groups->groups));
  co_return Positions{topics->catalog_offset, groups->catalog_offset};
}

Task<Result<void>> Snapshots::save() {
  protocol::TopicTable topics{.version = tables_.topics.version,
                              .catalog_offset = tables_.journal_end};
  protocol::GroupTable groups{.version = tables_.groups.version,
                              .catalog_offset = tables_.journal_end};
  const auto topic_entries = entries_of(tables_.topics);
  const auto group_entries = entries_of(tables_.groups);
  auto [topics_text, groups_text] = co_await run_blocking([&] {
    topics.topics = copies_of(topic_entries);
    groups.groups = copies_of(group_entries);
    return std::pair(to_json(topics), to_json(groups));
  });

  // A snapshot must not know of changes that a power cut could take from the log.
  auto done = co_await store_.sync();
  if (done)
    done = co_await replace_state_file(store_.disk(), topics_path(), std::move(topics_text));
  if (done)
    done = co_await replace_state_file(store_.disk(), groups_path(), std::move(groups_text));
  co_return done;
}

std::string Snapshots::topics_path() const {
  return store_.layout().config_directory() + "/topics.json";
}

std::string Snapshots::groups_path() const {
  return store_.layout().config_directory() + "/subscriptionGroup.json";
}

}  // namespace ramjet::broker
