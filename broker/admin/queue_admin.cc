#include "broker/admin/queue_admin.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "broker/role/refusal.h"

namespace ramjet::broker {

void QueueAdmin::register_with(protocol::Router& router) {
  route<protocol::GetTopicStatsRequest, protocol::GetTimeSpansRequest,
        protocol::GetQueueEntriesRequest, protocol::GetCorrectionRequest,
        protocol::CloneOffsetsRequest>(router);
}

Answer QueueAdmin::answer(protocol::GetTopicStatsRequest request) {
  if (catalog_.view().find_topic(request.topic) == nullptr) co_return no_such_topic(request.topic);
  protocol::TopicStats stats = co_await surveyor_.describe_topic(request.topic, time_to_answer());
  co_await rates_.refresh();
  stats.sends_per_second = rates_.per_second(rates_.into(request.topic));
  co_return protocol::BodyResponse{co_await run_blocking([&] { return to_json(stats); })};
}

Answer QueueAdmin::answer(protocol::GetTimeSpansRequest request) {
  if (catalog_.view().find_topic(request.topic) == nullptr) co_return no_such_topic(request.topic);
  struct Span {
    std::optional<std::int64_t> first, last, consumed, next;
  };
  const std::vector<Place> places = co_await surveyor_.places_in(request.topic, request.group);
  std::vector<Span> spans(places.size());
  std::vector<TimeQuery> queries;
  for (const Place& place : places) {
    const auto [min, max] = place.range;
    if (min == max) continue;
    const store::QueueOffset offset = std::clamp(place.offset.value_or(0), min, max);
    Span& span = spans[place.queue.index];
    queries.push_back({place.queue, min, &span.first});
    queries.push_back({place.queue, max - 1, &span.last});
    queries.push_back({place.queue, std::max(min, offset - 1), &span.consumed});
    if (offset < max) queries.push_back({place.queue, offset, &span.next});
  }
  co_await surveyor_.times().find(queries, time_to_answer());

  const std::int64_t now_ms = wall_time_ms();
  protocol::MessageQueue queue{request.topic, options_.name};
  co_return co_await answer_with([&](protocol::JsonWriter& json) {
    json.key("consumeTimeSpanSet").array([&] {
      for (const Span& span : spans) {
        json.object([&] {
          json.member("consumeTimeStamp", span.consumed.value_or(-1));
          json.member("delayTime", now_ms - span.next.value_or(now_ms));
          json.member("maxTimeStamp", span.last.value_or(-1));
          json.member("messageQueue", queue);
          json.member("minTimeStamp", span.first.value_or(-1));
        });
        ++queue.queue_id;
      }
    });
  });
}

Answer QueueAdmin::answer(protocol::GetQueueEntriesRequest request) {
  constexpr std::int32_t most_entries = 100'000;
  if (request.count < 1 || request.count > most_entries) {
    co_return fail(protocol::ResponseCode::invalid_parameter, "count must be from 1 to {}, not {}",
                   most_entries, request.count);
  }
  const Topic* topic = catalog_.view().find_topic(request.topic);
  if (topic == nullptr) co_return no_such_topic(request.topic);
  const store::QueueId queue{topic->id, request.queue_id};
  const store::QueueRange range = co_await store_.range_of(queue);
  if (request.offset < range.min || request.offset >= range.max) {
    co_return fail(protocol::ResponseCode::system_error,
                   "queue {} of topic {} has no entry at {}: it spans {} to {}", request.queue_id,
                   request.topic, request.offset, range.min, range.max);
  }
  std::vector<store::QueueEntry> entries;
  for (bool has_more = true; has_more && std::ssize(entries) < request.count;) {
    const auto some = co_await store_.entries_of(queue, request.offset + std::ssize(entries),
                                                 request.count - entries.size());
    if (!some) co_return pass_on(some);
    entries.insert(entries.end(), some->begin(), some->end());
    has_more = !some->empty();
  }
  co_return co_await answer_with([&](protocol::JsonWriter& json) {
    json.member("maxQueueIndex", range.max);
    json.member("minQueueIndex", range.min);
    json.key("queueData").array([&] {
      for (const store::QueueEntry& entry : entries) {
        json.object([&] {
          json.member("physicOffset", entry.log_offset);
          json.member("physicSize", entry.size);
          json.member("tagsCode", entry.tag_code);
        });
      }
    });
  });
}

/// RocketMQ also deletes the offsets of the groups that it is to ignore.
Answer QueueAdmin::answer(protocol::GetCorrectionRequest request) {
  const std::set<std::string> ignored = absl::StrSplit(request.ignored_groups, ',');
  std::map<std::int64_t, store::QueueOffset> slowest;
  for (const auto& [group, topics] : co_await surveyor_.with_offsets({.topic = request.topic})) {
    if (ignored.contains(group)) continue;
    for (const Place& place : co_await surveyor_.places_in(request.topic, group)) {
      if (!place.offset || *place.offset < place.range.min) continue;
      store::QueueOffset& offset = slowest.try_emplace(place.queue.index, INT64_MAX).first->second;
      offset = std::min(offset, *place.offset);
    }
  }
  for (const Place& place : co_await surveyor_.places_in(request.topic, request.compared_group)) {
    const auto found = slowest.find(place.queue.index);
    if (place.offset && found != slowest.end() && found->second > *place.offset) {
      found->second = INT64_MAX;
    }
  }
  co_return co_await answer_with(
      [&](protocol::JsonWriter& json) { json.member("correctionOffsets", slowest); });
}

Task<Result<protocol::Empty>> QueueAdmin::answer(protocol::CloneOffsetsRequest request) {
  if (!standing_.is_master()) co_return replica_takes_no("changes to offsets");
  const auto exists = co_await catalog_.ensure_group(request.destination);
  if (!exists) co_return pass_on(exists);
  Readership readers = co_await surveyor_.with_offsets({request.source, request.topic});
  for (const std::string& topic : readers[request.source]) {
    for (const Place& place : co_await surveyor_.places_in(topic, request.source)) {
      if (!place.offset) continue;
      co_await offsets_.commit_and_wait({request.destination, topic, place.queue}, *place.offset);
    }
  }
  co_return (co_await offsets_.save_at_once()).map([] { return protocol::Empty{}; });
}

}  // namespace ramjet::broker
