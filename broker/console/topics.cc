#include "broker/console/topics.h"

#include "broker/catalog/system_topics.h"
#include "protocol/names.h"
#include "runtime/pacer.h"

namespace ramjet::broker::api {
namespace {

struct TopicRow {
  Entry<protocol::TopicConfig> config;
  bool is_system = false;
  double in_per_second = 0;
  double out_per_second = 0;
  std::int64_t messages = 0;

  const std::string& name() const { return config->name; }
};

TopicRow row_of(Entry<protocol::TopicConfig> config, const SystemTopics& system, Rates& rates) {
  const std::string& name = config->name;
  return {config, system.has(name) || name.starts_with(protocol::retry_topic_prefix),
          rates.per_second(rates.into(name), rate_window),
          rates.per_second(rates.out_of(name), rate_window)};
}

void write_row(protocol::JsonWriter& json, const TopicRow& row) {
  json.member("topic", row.config->name);
  json.member("system", row.is_system);
  json.member("read_queues", row.config->read_queues);
  json.member("write_queues", row.config->write_queues);
  json.member("readable", (row.config->permission & protocol::permission::read) != 0);
  json.member("writable", (row.config->permission & protocol::permission::write) != 0);
  json.member("messages", row.messages);
  json.member("in_per_second", row.in_per_second);
  json.member("out_per_second", row.out_per_second);
}

Task<void> count_messages(Surveyor& surveyor, std::span<TopicRow> rows) {
  constexpr std::size_t topics_at_once = 512;
  while (!rows.empty()) {
    const auto some = rows.first(std::min(rows.size(), topics_at_once));
    std::vector<std::string> names;
    for (const TopicRow& row : some) names.push_back(row.name());
    const auto counts = co_await surveyor.count_messages(names);
    for (std::size_t i = 0; i < counts.size(); ++i) some[i].messages = counts[i];
    rows = rows.subspan(some.size());
  }
}

}  // namespace

Reply Topics::list(const http::Request& request) const {
  const auto listing = Listing::of(request, {"rate", "messages"});
  if (!listing) co_return pass_on(listing);
  co_await rates.refresh();

  const SystemTopics system(options);
  const auto& topics = catalog.tables().topics.entries;
  std::vector<TopicRow> rows;
  Pacer pacer;
  for (auto next = topics.begin(); next != topics.end();) {
    const TopicRow row = row_of(next++->second, system, rates);
    if (listing->wants(row.config->name, row.is_system)) rows.push_back(row);
    if (!pacer.is_due()) continue;
    co_await next_turn();
    next = topics.upper_bound(row.config->name);
  }

  const bool by_messages = listing->order == "messages";
  if (by_messages) co_await count_messages(surveyor, rows);
  const auto page = co_await run_blocking([&] {
    if (by_messages) sort_down(rows, &TopicRow::messages, &TopicRow::name);
    if (listing->order == "rate") {
      sort_down(rows, &TopicRow::in_per_second, &TopicRow::name);
    }
    return listing->page_of(rows);
  });
  if (!by_messages) co_await count_messages(surveyor, page);
  co_return co_await reply_with([&](protocol::JsonWriter& json) {
    listing->write_extent(json, rows.size());
    json.key("topics").array([&] {
      for (const TopicRow& row : page) json.object([&] { write_row(json, row); });
    });
  });
}

Reply Topics::show(const http::Request& request) const {
  const auto listing = Listing::of(request);
  if (!listing) co_return pass_on(listing);
  co_await rates.refresh();
  const std::string name = request.parameter("name");
  const Topic* topic = catalog.view().find_topic(name);
  if (topic == nullptr) co_return no_such_topic(name);
  TopicRow row = row_of(topic->config, SystemTopics(options), rates);

  const protocol::TopicStats stats = co_await surveyor.describe_topic(name, time_to_reply());
  const Readership readers = co_await surveyor.readership({.topic = name});
  co_return co_await reply_with([&](protocol::JsonWriter& json) {
    std::vector<std::pair<std::int32_t, protocol::QueueStats>> queues;
    for (const auto& [queue, figures] : stats.queues) {
      queues.emplace_back(queue.queue_id, figures);
    }
    row.messages = stats.messages();
    write_row(json, row);
    listing->write_extent(json, queues.size());
    json.key("queues").array([&] {
      for (const auto& [index, figures] : listing->page_of(queues)) {
        json.object([&] { write_queue(json, index, figures); });
      }
    });
    std::vector<std::string> groups;
    for (const auto& [group, topics] : readers) {
      if (groups.size() < Listing::page_size) groups.push_back(group);
    }
    json.member("groups", groups);
  });
}

}  // namespace ramjet::broker::api
