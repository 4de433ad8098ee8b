#include "broker/console/messages.h"

#include "broker/append/record_finder.h"
#include "protocol/bodies/message.h"

namespace ramjet::broker::api {
namespace {

constexpr std::int32_t most_messages = 32;
constexpr std::size_t most_bytes_read = 16_MiB;
constexpr std::size_t most_bytes_shown = 16_KiB;

}  // namespace

Reply Messages::find(const http::Request& request) {
  const auto chosen = co_await choose(request);
  if (!chosen) co_return pass_on(chosen);
  std::vector<store::QueueEntry> entries;
  std::size_t bytes = 0;
  for (const store::QueueEntry& entry : *chosen) {
    if (!entry.is_void() && bytes < most_bytes_read) bytes += entries.emplace_back(entry).size;
  }
  const auto records = co_await queries_.read_sound(std::move(entries));
  if (!records) co_return pass_on(records);

  co_return co_await reply_with([&](protocol::JsonWriter& json) {
    json.key("messages").array([&] {
      std::string_view rest = records->view();
      while (const auto record = protocol::parse_record(rest)) {
        json.object([&] {
          json.member("topic", record->topic);
          write_message(json, *record, most_bytes_shown);
        });
        rest.remove_prefix(record->bytes.size());
      }
    });
  });
}

Messages::Entries Messages::choose(const http::Request& request) {
  const std::string name = request.parameter("topic");
  const std::string id = request.parameter("id");
  // The two kinds of id look alike.
  if (const auto entry = co_await with_offset_id(id)) co_return std::vector{*entry};
  if (name.empty()) {
    co_return fail(protocol::ResponseCode::invalid_parameter, "{}",
                   id.empty() ? "name a topic"
                              : "no message has that offset id; for a producer's id, name a topic");
  }
  const Topic* topic = catalog_.view().find_topic(name);
  if (topic == nullptr) co_return no_such_topic(name);

  if (const std::string key = id.empty() ? request.parameter("key") : id; !key.empty()) {
    co_return co_await queries_.find(
        {.topic = name, .key = key, .max_count = most_messages, .end_time_ms = INT64_MAX});
  }
  if (request.parameter("queue").empty() && request.parameter("offset").empty()) {
    co_return co_await newest_in(name);
  }
  co_return co_await from_offset(topic->id, request);
}

Task<std::optional<store::QueueEntry>> Messages::with_offset_id(const std::string& id) {
  const auto log_offset = protocol::log_offset_in(id);
  if (!log_offset) co_return std::nullopt;
  const auto found = co_await find_record(store_, catalog_.view(), nullptr, *log_offset);
  if (!found || !protocol::has_offset_id(found->record, id)) co_return std::nullopt;
  co_return store::QueueEntry{*log_offset, static_cast<std::int32_t>(found->bytes.size())};
}

Messages::Entries Messages::from_offset(store::TopicId topic, const http::Request& request) {
  const auto index = number_in(request, "queue");
  const auto offset = number_in(request, "offset");
  if (!index || !offset) co_return pass_on(index ? offset : index);
  if (*index >= store::max_queues_per_topic) co_return {};
  const store::QueueId queue{topic, static_cast<std::int32_t>(*index)};
  const store::QueueRange range = co_await store_.range_of(queue);
  co_return co_await store_.entries_of(queue, std::max(*offset, range.min), most_messages);
}

Messages::Entries Messages::newest_in(const std::string& topic) {
  std::vector<store::QueueEntry> newest;
  for (const Place& place : co_await surveyor_.places_in(topic)) {
    const auto [min, max] = place.range;
    if (min == max) continue;
    const auto last =
        co_await store_.entries_of(place.queue, std::max(min, max - most_messages), most_messages);
    if (!last) co_return last;
    newest.insert(newest.end(), last->begin(), last->end());
    std::ranges::sort(newest, std::greater(), &store::QueueEntry::log_offset);
    newest.resize(std::min<std::size_t>(newest.size(), most_messages));
    co_await next_turn();
  }
  co_return newest;
}

}  // namespace ramjet::broker::api
