#include "broker/schedule/recalls.h"

#include "broker/append/draft.h"
#include "broker/append/recall_handle.h"
#include "protocol/properties.h"
#include "store/holding.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;
using protocol::ResponseCode;

/// The key becomes a property, which must not bring others with it, and is held in memory when due.
bool is_plain_text(std::string_view key) {
  return key.find(protocol::property_separator) == std::string_view::npos && key.size() <= 256;
}

}  // namespace

Task<Result<protocol::RecallResponse>> Recalls::handle(protocol::RecallRequest request) {
  if (!options_.recall)
    co_return fail(ResponseCode::no_permission, "recall is switched off (broker.recall)");
  if (!standing_.is_master()) {
    co_return fail(ResponseCode::slave_not_available,
                   "this broker is a replica, and only its master can recall a message");
  }
  const Topic* topic = catalog_.view().find_topic(request.topic);
  if (topic == nullptr) co_return no_such_topic(request.topic);

  const auto handle = RecallHandle::parse(request.handle);
  if (!handle || !is_plain_text(handle->unique_key)) {
    co_return fail(ResponseCode::illegal_operation, "recallHandle is not a recall handle");
  }
  if (handle->topic != request.topic || handle->broker_name != options_.name) {
    co_return fail(ResponseCode::illegal_operation, "recallHandle is for another topic or broker");
  }
  const std::int64_t now_ms = wall_time_ms();
  if (handle->due_ms <= now_ms)
    co_return fail(ResponseCode::illegal_operation, "the message is due already");
  if (handle->due_ms - now_ms - 1 > options_.max_timer_delay / 1ms) {
    co_return fail(ResponseCode::illegal_operation,
                   "recallHandle is for a time beyond broker.max_timer_delay");
  }

  Draft recall({.topic = request.topic,
                .born_time_ms = now_ms,
                .born_host = store_host_,
                .store_host = store_host_,
                .body = "0"},
               topic->id, "");
  recall.set(property::recalled_key, handle->unique_key);
  recall.set(property::timer_due_ms, handle->due_ms);
  recall.hold_in(catalog_.view(), store::timer_topic);
  if (const auto fits = recall.check_size(store_.layout()); !fits) co_return pass_on(fits);
  const auto stored = co_await recall.append_to(store_);
  if (!stored) co_return pass_on(stored);
  if (stored->shortfall != store::Shortfall::none) {
    co_return fail(stored->shortfall == store::Shortfall::timeout
                       ? ResponseCode::flush_slave_timeout
                       : ResponseCode::slave_not_available,
                   "the recall is on too few replicas, and holds only while this master lasts");
  }

  if (handle->due_ms <= wall_time_ms()) {
    co_return fail(ResponseCode::illegal_operation,
                   "the message came due during the recall, and may have been delivered");
  }
  co_return protocol::RecallResponse{handle->unique_key};
}

}  // namespace ramjet::broker
