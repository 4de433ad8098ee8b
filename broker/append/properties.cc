#include "broker/append/properties.h"

#include <algorithm>
#include <array>

#include "protocol/codes.h"
#include "protocol/messages/send.h"
#include "protocol/properties.h"
#include "protocol/text.h"
#include "store/append_batch.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;
using protocol::ResponseCode;

constexpr std::array brokers_own{
    property::cluster,          property::region,           property::trace_on,
    property::pop_checkpoint,   property::real_topic,       property::real_queue_id,
    property::timer_enqueue_ms, property::timer_dequeue_ms, property::timer_roll_times,
    property::recalled_key,     property::transaction_id,   property::transaction_checks};

/// The first that a message has counts.
constexpr std::array timer_names{property::timer_delay_seconds, property::timer_delay_ms,
                                 property::timer_deliver_ms};

bool is_brokers_own(std::string_view name) { return std::ranges::count(brokers_own, name) > 0; }

}  // namespace

Result<Inspection> inspect_properties(std::string_view properties) {
  if (store::has_zeroed_sector(properties)) {
    return fail(ResponseCode::message_illegal, "the properties have 512 zero bytes in a row");
  }
  Inspection found;
  bool is_sharded = false;
  bool was_timed = false;
  for (const auto [name, value] : protocol::Properties(properties)) {
    if (name == property::tags) {
      found.keys.tag = value;
    } else if (name == property::unique_key) {
      found.keys.unique_key = value;
    } else if (name == property::keys) {
      found.keys.words = value;
    } else if (name == property::wait) {
      continue;
    } else if (name == property::priority) {
      found.priority = protocol::parse_integer<std::int32_t>(value);
    } else if (name == property::sharding_key) {
      is_sharded = true;
    } else if (name == property::delay_level) {
      const auto level = protocol::parse_integer<std::int32_t>(value);
      if (!level)
        return fail(ResponseCode::message_illegal, "DELAY must be a delay level, not {}",
                    protocol::excerpt(value));
      found.delay_level = std::max(0, *level);
    } else if (const auto* timer = std::ranges::find(timer_names, name);
               timer != timer_names.end()) {
      if (timer > std::ranges::find(timer_names, found.timer_name)) continue;
      found.timer_name = name;
      found.timer_value = value;
    } else if (name == property::timer_due_ms) {
      was_timed = true;
    } else if (name == property::transaction_prepared) {
      found.is_transactional = protocol::parse_boolean(value);
    } else if (name == property::lite_topic) {
      return fail(ResponseCode::message_illegal, "lite topics are not supported by Ramjet");
    } else if (is_brokers_own(name)) {
      found.has_stale = true;
    }
  }
  if (was_timed) found.timer_name = {};
  if (found.priority && (is_sharded || *found.priority < 0 || found.is_held())) {
    found.priority.reset();
    found.has_stale = true;
  }
  return found;
}

std::string without_stale(std::string_view properties, const Inspection& inspection) {
  std::string kept;
  for (const auto [name, value] : protocol::Properties(properties)) {
    if (is_brokers_own(name) || (name == property::priority && !inspection.priority)) continue;
    protocol::append_property(kept, name, value);
  }
  return kept;
}

std::string added_properties(const Options& options) {
  std::string added;
  protocol::append_property(added, property::cluster, options.cluster);
  protocol::append_property(added, property::region, protocol::SendResponse().region);
  protocol::append_property(added, property::trace_on, "true");
  return added;
}

}  // namespace ramjet::broker
