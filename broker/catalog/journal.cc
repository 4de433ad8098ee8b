#include "broker/catalog/journal.h"

#include "broker/append/outcome.h"
#include "protocol/properties.h"
#include "protocol/tags.h"
#include "protocol/text.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

// A record's tag says what its body is: a config as JSON, the name of what was deleted, or
// "TOPIC@GROUP".
constexpr std::string_view topic_tag = "topic";
constexpr std::string_view group_tag = "group";
constexpr std::string_view deleted_topic_tag = "deleted-topic";
constexpr std::string_view deleted_group_tag = "deleted-group";
constexpr std::string_view allowed_tag = "reading-allowed";
constexpr std::string_view forbidden_tag = "reading-forbidden";

constexpr store::QueueOffset changes_per_read = 256;

std::string_view tag_of(const TopicChange& change) {
  return change.entry != nullptr ? topic_tag : deleted_topic_tag;
}
std::string_view tag_of(const GroupChange& change) {
  return change.entry != nullptr ? group_tag : deleted_group_tag;
}

std::string_view tag_of(const ReadingChange& change) {
  return change.is_allowed ? allowed_tag : forbidden_tag;
}

template <typename Config>
std::string body_of(const Change<Config>& change) {
  return change.entry != nullptr ? to_json(*change.entry) : change.name;
}

std::string body_of(const ReadingChange& change) { return change.topic + "@" + change.group; }

Result<AnyChange> decode_change(const protocol::RecordView& record) {
  const auto as_change = [](auto config) { return AnyChange(change_to(std::move(config))); };
  const std::string_view tag =
      protocol::Properties(record.properties).find(protocol::property::tags);
  if (tag == topic_tag) return protocol::parse_topic_config(record.body).map(as_change);
  if (tag == group_tag) return protocol::parse_group_config(record.body).map(as_change);
  if (tag == deleted_topic_tag) return TopicChange{std::string(record.body)};
  if (tag == deleted_group_tag) return GroupChange{std::string(record.body)};
  if (tag == allowed_tag || tag == forbidden_tag) {
    const std::size_t at = record.body.find('@');
    return ReadingChange{std::string(record.body.substr(at + 1)),
                         std::string(record.body.substr(0, at)), tag == allowed_tag};
  }
  return fail(std::errc::not_supported, "its kind, {}, is unknown", protocol::excerpt(tag));
}

}  // namespace

Task<void> Journal::open() {
  queue_ = {(co_await store_.open_topics({std::string(store::catalog_topic)})).front(), 0};
}

Task<store::QueueRange> Journal::range() { co_return co_await store_.range_of(queue_); }

Task<void> Journal::watch(std::function<void()> listener) {
  co_await store_.watch(queue_.topic, [listener](std::int32_t) { listener(); });
}

Task<Result<store::QueueOffset>> Journal::first_offset_from(store::LogOffset place) {
  co_return co_await store_.first_offset_from(queue_, place);
}

Task<Result<store::QueueOffset>> Journal::append(std::span<const AnyChange> changes,
                                                 std::optional<store::TopicId> drops) {
  store::AppendBatch batch;
  batch.is_essential = true;
  batch.begin_run(queue_, drops);
  for (const AnyChange& change : changes) {
    const std::string_view tag = std::visit([](const auto& one) { return tag_of(one); }, change);
    const std::string body = std::visit([](const auto& one) { return body_of(one); }, change);
    std::string properties;
    protocol::append_property(properties, protocol::property::tags, tag);
    if (drops) protocol::append_property(properties, store::dropped_topic_property, body);

    const std::string_view properties_view = properties;
    batch.add({.topic = store::catalog_topic,
               .born_time_ms = wall_time_ms(),
               .born_host = store_host_,
               .store_host = store_host_,
               .body = body,
               .properties = {&properties_view, 1}},
              protocol::tag_code(tag));
  }
  if (const auto stored = co_await append_all(store_, batch); !stored) co_return pass_on(stored);
  co_return batch.runs().front().queue_offset;
}

Task<Result<std::vector<std::optional<AnyChange>>>> Journal::read(store::QueueOffset start,
                                                                  store::QueueOffset end) {
  const auto entries =
      co_await store_.entries_of(queue_, start, std::min(end - start, changes_per_read));
  if (!entries) co_return pass_on(entries);
  if (entries->empty()) {
    co_return fail(std::errc::result_out_of_range,
                   "change {} to the topics and groups is not in the log", start);
  }
  std::vector<store::QueueEntry> present = *entries;
  std::erase_if(present, std::mem_fn(&store::QueueEntry::is_void));
  const auto bytes = co_await store_.reader(this_core()).read(present);
  if (!bytes) co_return pass_on(bytes);

  std::vector<std::optional<AnyChange>> changes;
  std::string_view rest = bytes->view();
  for (const store::QueueEntry& entry : *entries) {
    if (entry.is_void()) {
      log::warn("a change to a topic or group was lost to a repair of the log");
      changes.emplace_back();
      continue;
    }
    const auto record = store_.reader(this_core()).check(rest, entry);
    if (!record) co_return pass_on(record, "cannot read a change to a topic or group");
    auto change = decode_change(*record);
    if (!change) {
      co_return pass_on(change, fmt::format("cannot read the change to a topic or group at {}",
                                            store_.layout().place_of(entry.log_offset)));
    }
    changes.emplace_back(std::move(*change));
    rest.remove_prefix(entry.size);
  }
  co_return std::move(changes);
}

}  // namespace ramjet::broker
