#include "broker/produce/inspection.h"

#include "protocol/codes.h"
#include "protocol/properties.h"
#include "protocol/text.h"
#include "store/append_batch.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;
using protocol::ResponseCode;

bool is_added_by_brokers(std::string_view name) {
  return name == property::cluster || name == property::region || name == property::trace_on ||
         name == property::pop_checkpoint;
}

bool asks_for_delay(std::string_view name, std::string_view value) {
  if (name == property::delay_level)
    return protocol::parse_integer<std::int32_t>(value).value_or(1) > 0;
  return name == property::timer_delay_seconds || name == property::timer_delay_ms ||
         name == property::timer_deliver_ms;
}

}  // namespace

Result<Inspection> inspect_properties(std::string_view properties) {
  if (store::has_zeroed_sector(properties)) {
    return fail(ResponseCode::message_illegal, "the properties have 512 zero bytes in a row");
  }
  Inspection found;
  bool is_sharded = false;
  for (const auto [name, value] : protocol::Properties(properties)) {
    if (name == property::tags) {
      found.tag = value;
    } else if (name == property::unique_key) {
      found.unique_key = value;
    } else if (name == property::priority) {
      found.priority = protocol::parse_integer<std::int32_t>(value);
    } else if (name == property::sharding_key) {
      is_sharded = true;
    } else if (is_added_by_brokers(name)) {
      found.has_stale = true;
    } else if (asks_for_delay(name, value)) {
      return fail(ResponseCode::message_illegal,
                  "delayed and timed messages are not supported by Ramjet: the message has {}",
                  name);
    } else if (name == property::transaction_prepared && protocol::parse_boolean(value)) {
      return transactions_not_supported();
    } else if (name == property::lite_topic) {
      return fail(ResponseCode::message_illegal, "lite topics are not supported by Ramjet");
    }
  }
  if (found.priority && (is_sharded || *found.priority < 0)) {
    found.priority.reset();
    found.has_stale = true;
  }
  return found;
}

std::string without_stale(std::string_view properties, const Inspection& inspection) {
  std::string kept;
  for (const auto [name, value] : protocol::Properties(properties)) {
    if (is_added_by_brokers(name) || (name == property::priority && !inspection.priority)) continue;
    protocol::append_property(kept, name, value);
  }
  return kept;
}

Failure transactions_not_supported() {
  return fail(ResponseCode::no_permission, "transactional messages are not supported by Ramjet");
}

}  // namespace ramjet::broker
