#include "broker/query/queries.h"

#include <algorithm>

#include "broker/append/record_finder.h"
#include "protocol/text.h"
#include "runtime/log.h"
#include "store/record_check.h"

namespace ramjet::broker {
namespace {

using protocol::Caller;
using protocol::QueryMessageRequest;
using protocol::QueryMessageResponse;
using protocol::ResponseCode;
using store::index::KeyKind;

/// RocketMQ's limits.
constexpr std::int32_t max_messages = 64;
constexpr std::int32_t messages_per_unique_key = 32;

/// Clients take no frame above 16 MiB. One record is always allowed.
constexpr std::size_t max_reply_bytes = 8_MiB;

constexpr Duration query_timeout = 5s;

thread_local log::Throttle read_warnings;

/// An error with no response code is the store's and not the request's, so the operator is told
/// too.
void refuse(const Caller& caller, const Error& cause) {
  if (cause.code.category() == std::generic_category()) {
    read_warnings.warn("cannot answer a query: {}", cause.message);
  }
  caller.refuse(cause);
}

Result<KeyKind> kind_of(std::string_view index_type) {
  if (index_type == "K" || index_type == "U") return KeyKind::key;
  if (index_type == "T") return KeyKind::tag;
  return fail(ResponseCode::invalid_parameter, "indexType must be K, U or T, not {}",
              protocol::excerpt(index_type));
}

}  // namespace

void Queries::register_with(protocol::Router& router) {
  router.add<QueryMessageRequest>(*this);
  router.add<protocol::ViewMessageRequest>(*this);
}

Task<void> Queries::start() {
  if (options_.store.key_index) co_await index_.emplace(store_).start();
}

Task<void> Queries::stop() {
  if (index_) co_await index_->stop();
}

void Queries::note_expiry() {
  if (index_) index_->note_expiry();
}

Task<void> Queries::handle(const Caller& caller, QueryMessageRequest request) {
  const auto findings = co_await look_up(request);
  if (!findings) co_return refuse(caller, findings.error());
  const auto entries = co_await choose(request.topic, findings->hits);
  if (!entries) co_return refuse(caller, entries.error());

  std::size_t bytes = 0;
  for (const store::QueueEntry& entry : *entries) bytes += entry.size;
  Semaphore::Permit reservation = co_await caller.connection().reserve_body_bytes(bytes);
  if (caller.connection().is_aborted()) co_return;
  auto records = co_await read_sound(*entries);
  if (!records) co_return refuse(caller, records.error());
  if (records->empty()) {
    co_return caller.reply(
        QueryMessageResponse{}, ResponseCode::query_not_found,
        fmt::format("topic {} has no message for {} in that time range",
                    protocol::excerpt(request.topic), protocol::excerpt(request.key)));
  }
  const QueryMessageResponse response{findings->last_store_time_ms, findings->last_log_offset};
  caller.reply_with_body(response, {}, std::move(*records), std::move(reservation));
}

Task<void> Queries::handle(const Caller& caller, protocol::ViewMessageRequest request) {
  auto found = co_await find_record(store_, catalog_.view(), &caller, request.log_offset);
  if (!found) co_return refuse(caller, found.error());
  caller.reply_with_body(protocol::Empty{}, {}, std::move(found->bytes),
                         std::move(found->reservation));
}

Task<Result<std::vector<store::QueueEntry>>> Queries::find(QueryMessageRequest request) {
  const auto findings = co_await look_up(request);
  if (!findings) co_return pass_on(findings);
  co_return co_await choose(request.topic, findings->hits);
}

Task<Result<store::index::Findings>> Queries::look_up(const QueryMessageRequest& request) {
  if (!index_) {
    co_return fail(ResponseCode::service_not_available,
                   "this broker keeps no key index: store.key_index is false");
  }
  const auto kind = kind_of(request.index_type);
  if (!kind) co_return pass_on(kind);
  const std::int32_t count = request.is_unique_key ? messages_per_unique_key : request.max_count;
  if (count < 1) {
    co_return fail(ResponseCode::invalid_parameter, "maxNum must be at least 1, not {}", count);
  }
  co_return co_await index_->find(
      {.topic = request.topic,
       .kind = *kind,
       .key = request.key,
       .begin_time_ms = request.begin_time_ms,
       .end_time_ms = request.end_time_ms,
       .max_hits = static_cast<std::size_t>(std::min(count, max_messages)),
       .deadline = now() + query_timeout});
}

/// Yields the newest hits that fit a reply, in the order of the log.
Task<Result<std::vector<store::QueueEntry>>> Queries::choose(
    const std::string& topic_name, const std::vector<store::index::Hit>& hits) {
  std::vector<store::QueueEntry> chosen;
  const Topic* topic = catalog_.view().find_topic(topic_name);
  if (topic == nullptr) co_return chosen;
  const store::TopicId id = topic->id;

  std::size_t bytes = 0;
  for (const store::index::Hit& hit : hits) {
    if (bytes + hit.size > max_reply_bytes && !chosen.empty()) break;
    const auto entries = co_await store_.entries_of({id, hit.queue_index}, hit.queue_offset, 1);
    if (!entries) co_return pass_on(entries);
    // It has expired, belongs to a deleted topic of the same name, or misstates its place.
    if (entries->empty() || entries->front().log_offset != hit.log_offset) continue;
    bytes += hit.size;
    chosen.push_back(entries->front());
  }
  std::ranges::reverse(chosen);
  co_return chosen;
}

Task<Result<Buffer>> Queries::read_sound(std::vector<store::QueueEntry> entries) {
  const auto has_expired = [this](const store::QueueEntry& entry) {
    return entry.log_offset < store_.log_start();
  };
  Result<Buffer> records;
  do {
    records = co_await store_.reader(this_core()).read(entries);
  } while (std::erase_if(entries, has_expired) > 0);
  if (!records) co_return pass_on(records);

  std::string_view rest = records->view();
  for (const store::QueueEntry& entry : entries) {
    const auto checked = store::check_record(store_.layout(), rest, entry);
    if (!checked) co_return pass_on(checked);
    rest.remove_prefix(entry.size);
  }
  co_return std::move(records);
}

}  // namespace ramjet::broker
