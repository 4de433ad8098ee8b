#include "broker/produce/holding.h"

#include <algorithm>

#include "protocol/properties.h"
#include "protocol/text.h"
#include "store/holding.h"

namespace ramjet::broker {

namespace property = protocol::property;
using protocol::ResponseCode;

Result<std::optional<std::int64_t>> Holding::apply(Draft& message, const Inspection& asked,
                                                   const protocol::SendRequest& send) const {
  // A committed message keeps its mark, and a consumer may send it round again for a retry.
  const bool is_retry = send.reconsume_times > 0 && asked.delay_level > 0;
  if (asked.is_transactional && !is_retry) {
    if (const auto held = hold_as_half(message, asked); !held) return pass_on(held);
    return std::nullopt;
  }
  if (asked.delay_level > 0) {
    hold_for_level(message, asked.delay_level, options_, catalog_);
    return std::nullopt;
  }

  const std::int64_t now_ms = wall_time_ms();
  const auto due_ms = due_time_of(asked, now_ms);
  if (!due_ms) return pass_on(due_ms);
  if (*due_ms <= now_ms) return std::nullopt;
  message.set_due_time(*due_ms);
  message.hold_in(catalog_, store::timer_topic);
  return *due_ms;
}

Result<void> Holding::hold_as_half(Draft& message, const Inspection& asked) const {
  if (!options_.transactions) {
    return fail(ResponseCode::no_permission,
                "this broker takes no transactional messages (broker.transactions)");
  }
  if (asked.delay_level > 0 || !asked.timer_name.empty()) {
    return fail(ResponseCode::message_illegal,
                "a transactional message cannot have a delay or a timer");
  }
  if (quota_.is_exhausted()) {
    return fail(ResponseCode::service_not_available,
                "{} transactions are open, which is the limit (broker.max_open_transactions)",
                options_.max_open_transactions);
  }
  if (message.find(property::producer_group).empty()) {
    return fail(ResponseCode::message_illegal,
                "a transactional message needs the property PGROUP, its producer group");
  }
  message.set(property::transaction_id, std::string(message.find(property::unique_key)));
  message.hold_in(catalog_, store::half_topic);
  return {};
}

Result<std::int64_t> Holding::due_time_of(const Inspection& asked, std::int64_t now_ms) const {
  const auto number = protocol::parse_integer<std::int64_t>(asked.timer_value);
  if (!number) {
    return fail(ResponseCode::message_illegal, "{} must be a 64-bit number, not {}",
                asked.timer_name, protocol::excerpt(asked.timer_value));
  }
  if (*number <= 0) return now_ms;

  const bool is_moment = asked.timer_name == property::timer_deliver_ms;
  const std::int64_t unit_ms = asked.timer_name == property::timer_delay_seconds ? 1000 : 1;
  const std::int64_t limit_ms = options_.max_timer_delay / 1ms;
  if (is_moment ? *number - now_ms > limit_ms : *number > limit_ms / unit_ms) {
    return fail(ResponseCode::message_illegal,
                "{} is {}, which is more than {} s ahead (broker.max_timer_delay)",
                asked.timer_name, *number, limit_ms / 1000);
  }
  // Part of the present millisecond has gone, and a timer is never early.
  return is_moment ? *number : now_ms + 1 + *number * unit_ms;
}

void hold_for_level(Draft& message, std::int64_t level, const Options& options,
                    const CatalogView& catalog) {
  level = std::clamp<std::int64_t>(level, 1, std::ssize(options.store.delay_levels));
  message.remove(
      {property::timer_delay_seconds, property::timer_delay_ms, property::timer_deliver_ms});
  message.set(property::delay_level, level);
  message.hold_in(catalog, store::level_topic, static_cast<std::int32_t>(level - 1));
}

}  // namespace ramjet::broker
