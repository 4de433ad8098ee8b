#include "broker/catalog/snapshots.h"

#include <vector>

#include "protocol/names.h"
#include "runtime/blocking.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

/// A missing file is an empty table that lacks the whole journal.
template <typename Body>
Task<Result<Body>> load_file(ConfigFile& file, Result<Body> (*parse)(std::string_view),
                             const store::Store& store, store::QueueOffset journal_start,
                             Coverage& coverage) {
  auto loaded = co_await file.load(parse);
  if (!loaded) co_return pass_on(loaded);
  const bool is_missing = !loaded->has_value();
  Body body = std::move(*loaded).value_or(Body{.catalog_offset = 0});
  const bool has_gap = body.catalog_offset.value_or(journal_start) < journal_start;

  if (!store.is_leading()) {
    if (is_missing) coverage = std::max(coverage, Coverage::journal_only);
    if (has_gap) {
      coverage = Coverage::gapped;
      body.catalog_offset = journal_start;
    }
  } else if (has_gap) {
    co_return fail(std::errc::bad_message,
                   "{} is missing or too old, and the changes that it lacks have expired from the "
                   "log. Restore it; one without ramjetCatalogOffset is taken as it is",
                   file.path());
  } else if (is_missing && store.confirmed_end() > 0) {
    log::warn("{} is missing, so it gets only what Ramjet has written to the log", file.path());
  }
  co_return std::move(body);
}

template <typename Config, typename Body>
void fill(Table<Config>& table, Body& body, std::vector<Config> configs) {
  table.version = body.version;
  table.other_members = std::move(body.other_members);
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

Result<void> check_usable(const protocol::TopicConfig& topic) {
  if (auto named = protocol::check_topic_name(topic.name); !named) return named;
  if (std::max(topic.read_queues, topic.write_queues) <= store::max_queues_per_topic) return {};
  return fail(std::errc::invalid_argument, "topic {} has more than {} queues", topic.name,
              store::max_queues_per_topic);
}

Task<Result<Snapshots::Positions>> Snapshots::load(store::QueueOffset journal_start) {
  auto topics = co_await load_file(topics_file_, protocol::parse_topic_table, store_, journal_start,
                                   tables_.coverage);
  if (!topics) co_return pass_on(topics);
  auto groups = co_await load_file(groups_file_, protocol::parse_group_table, store_, journal_start,
                                   tables_.coverage);
  if (!groups) co_return pass_on(groups);
  // RocketMQ names topics after its broker, which may be named after its host, dots and all.
  std::erase_if(topics->topics, [this](const protocol::TopicConfig& topic) {
    const auto named = protocol::check_topic_name(topic.name);
    if (!named)
      log::warn("leaving a topic out of {}: {}", topics_file_.path(), named.error().message);
    return !named;
  });
  for (const protocol::TopicConfig& topic : topics->topics) {
    const auto usable = check_usable(topic);
    if (!usable) co_return pass_on(usable, "cannot use " + topics_file_.path());
  }

  fill(tables_.topics, *topics, std::move(topics->topics));
  fill(tables_.groups, *groups, std::move(groups->groups));
  tables_.forbidden = std::move(groups->forbidden);
  co_return Positions{topics->catalog_offset, groups->catalog_offset};
}

Task<Result<void>> Snapshots::cover(store::QueueOffset offset) {
  Result<void> done;
  while (done && tables_.coverage == Coverage::whole &&
         older_end_ < std::min(offset, tables_.journal_end)) {
    done = co_await save_now();
  }
  co_return done;
}

Task<Result<void>> Snapshots::save() {
  if (tables_.coverage != Coverage::whole) co_return {};
  const store::QueueOffset end = tables_.journal_end;
  const std::uint64_t times_disowned = times_disowned_;
  protocol::TopicTable topics{.version = tables_.topics.version,
                              .catalog_offset = end,
                              .other_members = tables_.topics.other_members};
  protocol::GroupTable groups{.version = tables_.groups.version,
                              .forbidden = tables_.forbidden,
                              .catalog_offset = end,
                              .other_members = tables_.groups.other_members};
  const auto topic_entries = entries_of(tables_.topics);
  const auto group_entries = entries_of(tables_.groups);
  auto [topics_text, groups_text] = co_await run_blocking([&] {
    topics.topics = copies_of(topic_entries);
    groups.groups = copies_of(group_entries);
    return std::pair(to_json(topics), to_json(groups));
  });

  // A snapshot must not know of changes that a power cut could take from the log.
  auto done = co_await store_.sync();
  if (done) done = co_await topics_file_.save(std::move(topics_text));
  if (done) done = co_await groups_file_.save(std::move(groups_text));
  if (done && times_disowned == times_disowned_) older_end_ = std::exchange(newer_end_, end);
  co_return done;
}

}  // namespace ramjet::broker
