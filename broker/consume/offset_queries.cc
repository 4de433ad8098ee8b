#include "broker/consume/offset_queries.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "protocol/text.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

thread_local log::Throttle search_warnings;

}  // namespace

using protocol::OffsetResponse;
using protocol::ResponseCode;

OffsetQueries::OffsetQueries(Catalog& catalog, ConsumerOffsets& offsets, store::Store& store)
    : catalog_(catalog), offsets_(offsets), store_(store), young_queues_(store) {}

void OffsetQueries::register_with(protocol::Router& router) {
  router.add<protocol::QueryConsumerOffsetRequest>(*this);
  router.add<protocol::UpdateConsumerOffsetRequest>(*this);
  router.add<protocol::GetMinOffsetRequest>(*this);
  router.add<protocol::GetMaxOffsetRequest>(*this);
  router.add<protocol::SearchOffsetRequest>(*this);
  router.add<protocol::GetEarliestStoreTimeRequest>(*this);
  router.add<protocol::GetAllConsumerOffsetsRequest>(*this);
}

Task<Result<OffsetResponse>> OffsetQueries::handle(protocol::QueryConsumerOffsetRequest request) {
  if (const Topic* topic = catalog_.view().find_topic(request.topic)) {
    const auto stored =
        co_await offsets_.find({request.group, request.topic, {topic->id, request.queue_id}});
    if (stored) co_return OffsetResponse{*stored};
  }
  if (request.set_zero_if_not_found) {
    const auto [id, range] = co_await find_queue(request.topic, request.queue_id);
    if (co_await young_queues_.has(id, range)) co_return OffsetResponse{0};
  }
  co_return fail(ResponseCode::query_not_found, "group {} has no offset in this queue",
                 protocol::excerpt(request.group));
}

Task<Result<void>> OffsetQueries::handle(const protocol::Caller& caller,
                                         protocol::UpdateConsumerOffsetRequest request) {
  if (catalog_.view().find_group(request.group) == nullptr) co_return no_such_group(request.group);
  const Topic* topic = catalog_.view().find_topic(request.topic);
  if (topic == nullptr) co_return no_such_topic(request.topic);
  // The topic's own count is no limit: a consumer may still be finishing a queue that it has lost.
  if (request.queue_id < 0 || request.queue_id >= store::max_queues_per_topic) {
    co_return fail(ResponseCode::invalid_parameter, "queueId {} is out of range", request.queue_id);
  }
  ConsumerOffsets::Key key{
      std::move(request.group), std::move(request.topic), {topic->id, request.queue_id}};
  if (caller.awaits_reply()) {
    // The next to ask may be another member, on another core.
    co_await offsets_.commit_and_wait(std::move(key), request.commit_offset);
  } else {
    offsets_.commit(std::move(key), request.commit_offset);
  }
  co_return {};
}

Task<Result<OffsetResponse>> OffsetQueries::handle(protocol::GetMinOffsetRequest request) {
  co_return OffsetResponse{(co_await find_queue(request.topic, request.queue_id)).range.min};
}

Task<Result<OffsetResponse>> OffsetQueries::handle(protocol::GetMaxOffsetRequest request) {
  co_return OffsetResponse{(co_await find_queue(request.topic, request.queue_id)).range.max};
}

Task<Result<OffsetResponse>> OffsetQueries::handle(protocol::SearchOffsetRequest request) {
  const Queue queue = co_await find_queue(request.topic, request.queue_id);
  const bool wants_last_until = absl::EqualsIgnoreCase(request.boundary_type, "UPPER");
  if (wants_last_until && request.time_ms < INT64_MAX) ++request.time_ms;
  const auto first = co_await first_since(queue, request.time_ms);
  if (!first) co_return pass_on(first);
  co_return OffsetResponse{wants_last_until ? std::max(queue.range.min, *first - 1) : *first};
}

Task<Result<protocol::EarliestStoreTimeResponse>> OffsetQueries::handle(
    protocol::GetEarliestStoreTimeRequest request) {
  const Queue queue = co_await find_queue(request.topic, request.queue_id);
  if (queue.range.min == queue.range.max) co_return protocol::EarliestStoreTimeResponse{-1};
  const auto time_ms = co_await store_time_at(queue.id, queue.range.min);
  if (!time_ms) co_return pass_on(time_ms);
  co_return protocol::EarliestStoreTimeResponse{*time_ms};
}

Task<void> OffsetQueries::handle(const protocol::Caller& caller,
                                 protocol::GetAllConsumerOffsetsRequest request) {
  co_await caller.reply_in_turn(
      call_on(catalog_core, offsets_, &ConsumerOffsets::list, std::move(request)));
}

Task<OffsetQueries::Queue> OffsetQueries::find_queue(const std::string& topic, std::int32_t index) {
  const Topic* found = catalog_.view().find_topic(topic);
  if (found == nullptr) co_return Queue{};
  const store::QueueId id{found->id, index};
  co_return Queue{id, co_await store_.range_of(id)};
}

Task<Result<store::QueueOffset>> OffsetQueries::first_since(Queue queue, std::int64_t time_ms) {
  auto [low, high] = queue.range;
  while (low < high) {
    const store::QueueOffset middle = low + (high - low) / 2;
    const auto stored_ms = co_await store_time_at(queue.id, middle);
    if (!stored_ms) co_return pass_on(stored_ms);
    if (*stored_ms < time_ms) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  co_return low;
}

Task<Result<store::QueueEntry>> OffsetQueries::entry_at(store::QueueId queue,
                                                        store::QueueOffset offset) {
  const auto entries = co_await store_.entries_of(queue, offset, 1);
  if (!entries) co_return pass_on(entries);
  if (entries->empty())
    co_return fail(ResponseCode::system_error, "the messages have just expired: ask again");
  co_return entries->front();
}

Task<Result<std::int64_t>> OffsetQueries::store_time_at(store::QueueId queue,
                                                        store::QueueOffset offset) {
  const auto entry = co_await entry_at(queue, offset);
  if (!entry) co_return pass_on(entry);
  auto time_ms = co_await store_.reader(this_core()).store_time_of(*entry);
  if (!time_ms) search_warnings.warn("cannot read a message's time: {}", time_ms.error().message);
  co_return time_ms;
}

}  // namespace ramjet::broker
